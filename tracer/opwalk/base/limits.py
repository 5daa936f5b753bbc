"""Bounds that keep a hostile or runaway tree from exhausting time or memory; see docs/limits.md."""

FILE_BYTES = 8 * 1024 * 1024
FILE_SECONDS = 20.0
BODY_SECONDS = 2.0
BODY_DEPTH = 500
SCOPE_DEPTH = 200
ARM_READINGS = 8
MACRO_DEPTH = 64
MACRO_OUTPUT_CHARS = 8 * 1024 * 1024
MACRO_EXPANSIONS = 200_000
DECLARATION_CHARS = 20_000
YAML_DEPTH = 50
YAML_SIZE = 4 * 1024 * 1024
GIT_SECONDS = 30.0
IGNORE_WILDCARDS = 3
NAME_CHARS = 20_000
PASTE_CHARS = 32 * 1024 * 1024
PIN_HOPS = 12
TRACE_BYTES = 4 << 30
TRACE_EVALUATIONS = 40
BUILD_STEPS = 300_000
CONDITION_STEPS = 200_000

EVALUATION_STEPS = 300_000
ORDINARY_CALLS = 100  # tried for a bare name
ORDINARY_STEPS = 150_000  # for those tries in all
CALLER_STEPS = 10_000  # for each of the names that `callers` tries
OPENED_STEPS = 40_000  # for an extension's name with its optional arguments unknown
UNKNOWN_CALL_STEPS = 100_000  # for a function whose arguments are unknown
FOLLOWED_STEPS = 20_000  # inside a call that only the index's edges resolve
VAGUE_STEPS = 10_000  # for a call from the user's C++ into the framework, on a tensor of unknown shape
KERNEL_STEPS = 6_000  # inside one stub's kernel, less those of the operators that it calls
EVALUATION_DEPTH = 60
LOOP_ROUNDS = 64
LOOP_STEPS = 1_200
OWN_LOOP_STEPS = 6_000  # for a loop in the user's own tree, even if it calls for work, as training does
