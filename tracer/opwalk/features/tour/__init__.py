"""The classic newcomer questions, answered on the bundled example by real queries and real runs."""
