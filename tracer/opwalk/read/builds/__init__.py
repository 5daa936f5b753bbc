"""Build scripts, which are read and never run."""
