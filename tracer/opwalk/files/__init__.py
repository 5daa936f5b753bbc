"""Which trees are in use, and which of their files are source."""
