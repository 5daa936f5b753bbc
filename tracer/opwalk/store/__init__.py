"""The index: one SQLite file for each tree, in the user's cache folder."""
