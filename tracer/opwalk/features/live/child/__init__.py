"""The part that runs in the user's interpreter.

That interpreter may lack opwalk and be as old as Python 3.8, so these modules use only the standard
library and each other. They report through one append-only log, which survives a crash.
"""
