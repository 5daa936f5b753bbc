"""Records, errors and limits: what every layer speaks in."""
