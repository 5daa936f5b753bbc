"""One small reader for each tool's output. Each turns the whole text into clues, in linear time."""

from opwalk.features.explain.clues import Format
from opwalk.features.explain.formats import debuggers, devices, linkers, messages, python, tables

FORMATS: tuple[Format, ...] = (
    python.tracebacks,
    python.notebook_tracebacks,
    python.boxed_tracebacks,
    python.pytest_tracebacks,
    python.sampled_stacks,
    messages.exceptions,
    messages.logged_errors,
    debuggers.numbered_frames,
    debuggers.symbol_frames,
    devices.assertions,
    devices.sanitizer_reports,
    devices.failed_calls,
    linkers.undefined_symbols,
    tables.rows,
)
