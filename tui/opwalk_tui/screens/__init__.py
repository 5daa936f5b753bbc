"""The explorer and the screens that open over it."""
