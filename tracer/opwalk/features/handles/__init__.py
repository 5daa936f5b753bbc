"""C++ snippets: compiled against the engine, run, and with --handles followed line by line.

source (rewrite the text) → compiler → live.session (run it) → timeline (name the handles) → model
"""

SNIPPET_SUFFIXES = (".cpp", ".cc", ".cxx")
