cmake_minimum_required(VERSION 3.24)
project(opwalk LANGUAGES C CXX)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

add_subdirectory(engine)
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/tracer/opwalk/live/native/CMakeLists.txt")
  add_subdirectory(tracer/opwalk/live/native)
endif()

install(DIRECTORY fixtures/tour/ DESTINATION opwalk/tour/data)
