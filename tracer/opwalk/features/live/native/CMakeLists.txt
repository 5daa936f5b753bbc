# The breakpoint recorder is loaded with ctypes, so it suits any Python version. Where it is not
# built, `opwalk run` falls back to the framework's profiler.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  enable_language(C)
  add_library(opwalk_breakpoints MODULE breakpoints.c sigtrap.c step.c)
  target_link_libraries(opwalk_breakpoints PRIVATE ${CMAKE_DL_LIBS} pthread)
  set_target_properties(opwalk_breakpoints PROPERTIES C_STANDARD 11)
  target_compile_options(opwalk_breakpoints PRIVATE -Wall -Wextra)
  # Lazy binding would run the dynamic linker inside the signal handler.
  target_link_options(opwalk_breakpoints PRIVATE -Wl,-z,now)
  install(TARGETS opwalk_breakpoints LIBRARY DESTINATION opwalk/features/live)
endif()
