"""`opwalk check`: finds dispatch paths that do not resolve. It reads the index and knows no output format."""
