"""Bounds that keep a hostile or runaway tree from exhausting time or memory; see docs/limits.md."""

FILE_BYTES = 16 * 1024 * 1024
SCOPE_DEPTH = 200
MACRO_DEPTH = 64
MACRO_OUTPUT_CHARS = 32 * 1024 * 1024
MACRO_EXPANSIONS = 200_000
DECLARATION_CHARS = 20_000
YAML_DEPTH = 50
YAML_NODES = 2_000_000
PIN_HOPS = 12
