cmake_minimum_required(VERSION 3.24)
project(opwalk LANGUAGES C CXX)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

add_subdirectory(engine)
add_subdirectory(tracer/opwalk/read/native)
add_subdirectory(tracer/opwalk/live/native)

install(DIRECTORY fixtures/tour/ DESTINATION opwalk/tour/data)
