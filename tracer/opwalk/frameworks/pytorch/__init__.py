"""PyTorch, its extensions, and the bundled engine that follows its conventions."""
