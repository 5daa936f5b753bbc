"""What names, types and calls mean in C++."""
