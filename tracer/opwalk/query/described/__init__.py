"""From an evaluation's visits to the answer for a described call."""
