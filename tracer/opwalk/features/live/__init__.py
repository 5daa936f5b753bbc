"""Runs code in a child process and records what it calls.

`session.record` makes a `recording.Recording`, `recording.load` reopens one, and `join.join` turns
either into a tree of steps, located in an index when there is one.
"""
