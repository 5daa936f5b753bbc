"""From a kernel's name, as a profiler or a debugger prints it, to whose it is and where its code is."""
