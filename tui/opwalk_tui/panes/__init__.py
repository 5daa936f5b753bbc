"""The widgets. They draw what an outline hands them and never ask the index."""
