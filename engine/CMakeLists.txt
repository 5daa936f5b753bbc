# Installs, under reftensor/:
#   _C                    the extension, with CUDA emulated
#   build/gpu/_C          the same with the .cu files compiled by nvcc, if there is one
#   *.functions           beside each extension, the names of its functions, for recordings
#   build/                what a C++ snippet is compiled with
#   source/               this folder, which is the tree that opwalk traces by default

set(REFTENSOR_NVCC AUTO CACHE STRING "Also compile the kernels with nvcc: AUTO, ON or OFF")
option(REFTENSOR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(REFTENSOR_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Real PyTorch has the same symbol names, and may be in the same process.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Most of the engine is glue, which should compile quickly.
set(glue_level -O1)
set(loop_level -O3)
# Optimising the sanitizers' checks is slow. Under Clang, what is recorded depends on inlining.
if(REFTENSOR_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(glue_level -O0)
  set(loop_level -O0)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "${glue_level} -g1 -DNDEBUG")

find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(engine "${CMAKE_CURRENT_SOURCE_DIR}")
set(list_functions "${engine}/recorder/list_functions.py")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")

# Generated code

file(GLOB_RECURSE codegen_inputs CONFIGURE_DEPENDS
  codegen/*.py ATen/*.yaml autograd/*.yaml ATen/templates/* autograd/templates/* python/templates/*)
set(generated_core ATen/Operators.cpp autograd/VariableType.cpp)
foreach(key CPU CUDA BackendSelect CompositeExplicitAutograd CompositeImplicitAutograd)
  list(APPEND generated_core ATen/Register${key}.cpp)
endforeach()
set(generated_headers
  ATen/Operators.h ATen/Functions.h ATen/NativeFunctions.h ATen/core/TensorBody.h autograd/variable_factories.h)
set(generated_python python/python_torch_functions.cpp)
foreach(group generated_core generated_headers generated_python)
  list(TRANSFORM ${group} PREPEND "${generated}/")
endforeach()
add_custom_command(
  OUTPUT ${generated_core} ${generated_headers} ${generated_python}
  COMMAND Python::Interpreter -B -m codegen "${generated}"
  WORKING_DIRECTORY "${engine}"
  DEPENDS ${codegen_inputs}
  VERBATIM)
add_custom_target(reftensor_codegen DEPENDS ${generated_headers})

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS c10/*.cpp ATen/*.cpp autograd/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/templates/[^/]*$")
file(GLOB recorder_sources CONFIGURE_DEPENDS recorder/*.cpp)
file(GLOB python_sources CONFIGURE_DEPENDS python/*.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS c10/*.cu ATen/*.cu ATen/*.cuh)
file(GLOB emulation_sources CONFIGURE_DEPENDS emulation/*.cpp)

set(rewritten_sources)
foreach(source ${cuda_sources})
  file(RELATIVE_PATH name "${engine}" "${source}")
  set(rewritten "${CMAKE_CURRENT_BINARY_DIR}/emulated/${name}")
  add_custom_command(
    OUTPUT "${rewritten}"
    COMMAND Python::Interpreter "${engine}/emulation/rewrite_launches.py" "${source}" "${rewritten}"
    DEPENDS "${source}" emulation/rewrite_launches.py
    VERBATIM)
  if(name MATCHES "[.]cu$")
    set_source_files_properties("${rewritten}" PROPERTIES LANGUAGE CXX)
  endif()
  list(APPEND rewritten_sources "${rewritten}")
endforeach()

file(GLOB loop_sources ATen/native/cpu/*.cpp ATen/native/LinearAlgebra.cpp)
set_source_files_properties(${loop_sources} PROPERTIES COMPILE_OPTIONS ${loop_level} SKIP_PRECOMPILE_HEADERS ON)

# Flags

# Plumbing and accessors stay out of recordings. So do lambdas, whose calls then belong to their function.
set(unrecorded
  c10/ recorder/ torch/library.h ATen/core/ ATen/cuda/KernelUtils.h ATen/MemoryOverlap.h ATen/TensorIterator.h
  ATen/TensorMeta.h ATen/native/DispatchStub.h ATen/native/StridedPointer.h autograd/function. autograd/variable.h
  emulation/include/ emulation/DeviceMemory.cpp
  python/python_arg_parser.h python/python_bind.h python/python_values. python/python_variable.h)
list(TRANSFORM unrecorded PREPEND "${engine}/")
list(APPEND unrecorded ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} ${Python_INCLUDE_DIRS} /include/pybind11/ /include/c++/)
list(TRANSFORM unrecorded REPLACE "," "\\\\,")
list(JOIN unrecorded "," unrecorded)

# int64 arithmetic wraps, as NumPy's does.
set(host_flags -fwrapv -Wall "-fdebug-prefix-map=${engine}/=" "-fdebug-prefix-map=${CMAKE_CURRENT_BINARY_DIR}/=")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND host_flags -fno-gnu-unique -finstrument-functions
    "-finstrument-functions-exclude-file-list=${unrecorded}"
    "-finstrument-functions-exclude-function-list=operator(),operator=,<lambda,_FUN,~,::Tensor::Tensor,cudaGet,cudaSet")
else()
  # Clang has no exclusion lists. So it inlines only what is declared inline, and the recorder ignores the
  # rest of the plumbing by name. A frame must still be on the stack when its exit hook runs.
  list(APPEND host_flags
    -finstrument-functions-after-inlining -finline-hint-functions -fno-optimize-sibling-calls)
endif()
if(REFTENSOR_WERROR)
  list(APPEND host_flags -Werror)
endif()
set(link_flags)
if(REFTENSOR_SANITIZE)
  set(link_flags -fsanitize=address,undefined,float-cast-overflow)
  list(APPEND host_flags ${link_flags} -fno-sanitize-recover=all)
endif()

set(plain_flags ${host_flags})
list(FILTER plain_flags EXCLUDE REGEX "^-finstrument|^-finline-hint")

# `flags` names the list of compiler flags.
function(reftensor_objects target flags)
  add_library(${target} OBJECT ${ARGN})
  add_dependencies(${target} reftensor_codegen)
  target_include_directories(${target} PRIVATE "${engine}" "${generated}")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${${flags}}>")
endfunction()

function(reftensor_extension target cuda_objects destination)
  Python_add_library(${target} MODULE WITH_SOABI)
  set(parts reftensor_core reftensor_recorder reftensor_python ${cuda_objects})
  target_link_libraries(${target} PRIVATE ${parts} Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE ${link_flags})
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_PyInit__C")
  else()
    target_link_options(${target} PRIVATE "LINKER:--version-script=${engine}/python/exports.map")
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _C LIBRARY_OUTPUT_DIRECTORY "${target}" LINKER_LANGUAGE CXX)
  list(TRANSFORM parts REPLACE ".+" "$<FILTER:$<TARGET_OBJECTS:\\0>,INCLUDE,[.]o$>" OUTPUT_VARIABLE objects)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${list_functions}")
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND Python::Interpreter "${list_functions}" "${CMAKE_NM}" "$<TARGET_FILE:${target}>" ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  install(TARGETS ${target} LIBRARY DESTINATION ${destination})
  install(FILES "$<TARGET_FILE:${target}>.functions" DESTINATION ${destination})
endfunction()

# Targets

reftensor_objects(reftensor_core host_flags ${core_sources} ${generated_core})
target_precompile_headers(reftensor_core PRIVATE ATen/core/TensorBase.h)

reftensor_objects(reftensor_recorder plain_flags ${recorder_sources})

reftensor_objects(reftensor_python host_flags ${python_sources} ${generated_python})
target_link_libraries(reftensor_python PRIVATE pybind11::headers Python::Module)
target_precompile_headers(reftensor_python PRIVATE <pybind11/pybind11.h> ATen/core/TensorBase.h)

reftensor_objects(reftensor_emulated host_flags ${rewritten_sources} ${emulation_sources})
target_include_directories(reftensor_emulated BEFORE PRIVATE emulation/include "${CMAKE_CURRENT_BINARY_DIR}/emulated")
target_compile_definitions(reftensor_emulated PRIVATE REFTENSOR_CUDA_FILE)
target_precompile_headers(reftensor_emulated PRIVATE ATen/core/TensorBase.h)

reftensor_extension(extension_emulated reftensor_emulated reftensor)

# nvcc hands host code, and host_flags, to a compiler that must be of the same family as the engine's.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR NOT (CMAKE_CUDA_HOST_COMPILER OR DEFINED ENV{CUDAHOSTCXX}))
  set(ENV{CUDAHOSTCXX} "${CMAKE_CXX_COMPILER}")
endif()
if(REFTENSOR_NVCC STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  set(use_nvcc ${CMAKE_CUDA_COMPILER})
else()
  set(use_nvcc ${REFTENSOR_NVCC})
endif()
if(use_nvcc)
  # Noted once, because enable_language caches the compiler's default as if it had been chosen.
  set(REFTENSOR_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CACHE STRING "Empty means the GPUs present")
  enable_language(CUDA)
  set(architectures ${REFTENSOR_ARCHITECTURES} $ENV{CUDAARCHS})
  if(NOT architectures)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -I "${engine}/reftensor/_gpus.py" "${CMAKE_CUDA_COMPILER}"
      OUTPUT_VARIABLE architectures COMMAND_ERROR_IS_FATAL ANY)
  endif()
  message(STATUS "CUDA architectures: ${architectures}")
  set(CMAKE_CUDA_FLAGS_RELEASE "-O1 -DNDEBUG")
  reftensor_objects(reftensor_gpu host_flags ${cuda_sources})
  target_compile_definitions(reftensor_gpu PRIVATE REFTENSOR_CUDA_FILE)
  set_target_properties(reftensor_gpu PROPERTIES
    CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden CUDA_ARCHITECTURES "${architectures}")
  # nvcc splits its own options at commas, so the host compiler reads these from a file.
  set(flags_file "${CMAKE_CURRENT_BINARY_DIR}/nvcc_host_flags")
  set(nvcc_host_flags ${host_flags})
  list(REMOVE_ITEM nvcc_host_flags -Wall -Werror)
  list(JOIN nvcc_host_flags "\"\n\"" quoted_flags)
  file(WRITE "${flags_file}" "\"${quoted_flags}\"\n")
  target_compile_options(reftensor_gpu PRIVATE -Xcompiler=@engine/nvcc_host_flags)
  reftensor_extension(extension_gpu reftensor_gpu reftensor/build/gpu)
endif()

add_library(reftensor STATIC)
target_link_libraries(reftensor PRIVATE reftensor_core reftensor_recorder reftensor_emulated)
install(TARGETS reftensor ARCHIVE DESTINATION reftensor/build)
# The compiler and flags for a snippet, one to a line. Its headers are wherever @INCLUDE@ turns out to be.
string(REPLACE "${engine}/" "@INCLUDE@/" snippet_command "${CMAKE_CXX_COMPILER};-std=c++17;${host_flags}")
list(FILTER snippet_command EXCLUDE REGEX "^-W|^-fdebug-prefix-map")
list(JOIN snippet_command "\n" snippet_command)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/snippet_command" "${snippet_command}\n")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/snippet_command" "${list_functions}" DESTINATION reftensor/build)
install(DIRECTORY c10 ATen autograd recorder torch "${generated}/ATen" "${generated}/autograd"
  DESTINATION reftensor/build/include FILES_MATCHING PATTERN "*.h" PATTERN templates EXCLUDE)

if(NOT SKBUILD_STATE STREQUAL "editable")
  install(DIRECTORY "${engine}/" DESTINATION reftensor/source
    PATTERN __pycache__ EXCLUDE PATTERN "*.so" EXCLUDE PATTERN build EXCLUDE)
endif()
