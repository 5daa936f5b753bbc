"""C++ snippets, compiled against the engine: source (add probes) → compiler → timeline (name handles)."""
