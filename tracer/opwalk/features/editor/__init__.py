"""An editor's questions: what a word means, where it leads, and what leads to it."""
