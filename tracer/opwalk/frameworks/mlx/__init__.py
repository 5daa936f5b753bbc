"""MLX: nanobind names, ops that only build a graph, and primitives that evaluate it on each backend."""
