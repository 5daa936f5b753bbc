"""Joins a tree's build scripts: which sources make which module, and when."""
