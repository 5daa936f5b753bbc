"""Facts about one file: a pure function of its bytes and the header macros it uses."""
