"""What names, types and calls mean in C++.

Each module's class extends the one before: types, conversions, bodies, calls, objects, names, places and
language.
"""
