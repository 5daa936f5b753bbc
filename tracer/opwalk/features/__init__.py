"""The commands beyond queries: data in, data out."""
