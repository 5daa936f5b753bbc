"""Resolves C++ names, types and overloads."""
