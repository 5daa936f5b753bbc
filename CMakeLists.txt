cmake_minimum_required(VERSION 3.24)
if(CMAKE_HOST_WIN32)
  message(FATAL_ERROR "opwalk does not build on Windows itself. Install it inside WSL (`wsl --install`).")
endif()
project(opwalk LANGUAGES C CXX)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

add_subdirectory(engine)
set(READER_WERROR ${REFTENSOR_WERROR})
set(READER_SANITIZE ${REFTENSOR_SANITIZE})
add_subdirectory(tracer/opwalk/read/native)
add_subdirectory(tracer/opwalk/features/live/native)
add_subdirectory(tracer/opwalk/frameworks/pytorch/live/native)

install(DIRECTORY fixtures/tour/ DESTINATION opwalk/features/tour/data)
