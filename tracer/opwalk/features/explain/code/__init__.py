"""Questions about the code itself: a line, a name, a type or a symbol."""
