"""Resolves Python names through imports, aliases, classes and bindings."""
