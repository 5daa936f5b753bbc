"""One function and one build become a small tree, the same for C++ and Python."""
