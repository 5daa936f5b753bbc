"""`affected`, `diff` and `coverage`."""
