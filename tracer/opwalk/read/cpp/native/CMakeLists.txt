# The C++ reader's hot loops, as opwalk.read.cpp._native.
find_package(pybind11 CONFIG REQUIRED)

Python_add_library(opwalk_reader MODULE WITH_SOABI
  text.cpp marks.cpp heads.cpp syntax.cpp expressions.cpp body.cpp module.cpp)
target_link_libraries(opwalk_reader PRIVATE pybind11::headers)
# As one unit, pybind11's headers are compiled once.
set_target_properties(opwalk_reader PROPERTIES
  OUTPUT_NAME _native CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON)
target_compile_options(opwalk_reader PRIVATE -O1 -Wall -Wextra)
if(REFTENSOR_WERROR)
  target_compile_options(opwalk_reader PRIVATE -Werror)
endif()
if(REFTENSOR_SANITIZE)
  target_compile_options(opwalk_reader PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(opwalk_reader PRIVATE -fsanitize=address,undefined)
endif()
install(TARGETS opwalk_reader LIBRARY DESTINATION opwalk/read/cpp)
