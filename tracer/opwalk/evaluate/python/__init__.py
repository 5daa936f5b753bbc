"""What names and calls mean in Python."""
