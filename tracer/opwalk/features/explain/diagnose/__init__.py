"""Weighs the clues of a paste together, to say what failed and where."""
