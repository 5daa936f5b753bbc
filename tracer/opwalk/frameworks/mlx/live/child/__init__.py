"""Runs in the user's interpreter, under the terms of features/live/child."""
