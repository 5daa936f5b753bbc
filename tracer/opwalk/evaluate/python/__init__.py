"""What names and calls mean in Python.

Each module's class extends the one before: modules, attributes, calls and language.
"""
