# The C++ reader's hot loops, as opwalk.read._native.
find_package(pybind11 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(opwalk_reader MODULE WITH_SOABI ${sources})
target_include_directories(opwalk_reader PRIVATE .)
target_link_libraries(opwalk_reader PRIVATE pybind11::headers)
# As one unit, pybind11's headers are compiled once.
set_target_properties(opwalk_reader PROPERTIES
  OUTPUT_NAME _native CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(opwalk_reader PRIVATE -O2 -Wall -Wextra)
if(READER_WERROR)
  target_compile_options(opwalk_reader PRIVATE -Werror)
endif()
if(READER_SANITIZE)
  # Optimising the checks would take a minute.
  target_compile_options(opwalk_reader PRIVATE -O0 -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(opwalk_reader PRIVATE -fsanitize=address,undefined)
endif()
install(TARGETS opwalk_reader LIBRARY DESTINATION opwalk/read)
