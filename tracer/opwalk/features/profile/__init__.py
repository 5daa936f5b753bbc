"""From a profiler's trace, or a recording, to where the time goes and the source behind it."""
