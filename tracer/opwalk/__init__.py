"""Follow a call through a tensor framework, from the Python name to the kernel."""
