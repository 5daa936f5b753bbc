"""From one file's facts and a table of every file's symbols to nodes and edges."""
