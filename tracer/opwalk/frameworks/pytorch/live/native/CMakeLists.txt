# Keeps the profiler within --max-steps, on every platform. The child is told of every library in that folder.
add_library(opwalk_counter MODULE counter.cpp)
set_target_properties(opwalk_counter PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET default)
install(TARGETS opwalk_counter LIBRARY DESTINATION opwalk/features/live)
