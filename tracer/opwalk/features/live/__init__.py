"""Runs code in a child process and records what it calls.

session (child → transcript → calls) makes a recording, files stores it, and join (steps) locates it.
"""
