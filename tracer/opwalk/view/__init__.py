"""Turns query results into text, JSON and other formats. Holds no analysis."""
