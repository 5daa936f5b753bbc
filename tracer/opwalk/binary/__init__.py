"""Machine code: ELF files and mangled names."""
