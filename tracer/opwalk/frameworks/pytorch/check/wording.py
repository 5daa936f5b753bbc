"""The phrases about schemas and kernels that several rules use."""

from opwalk.base.text import counted
from opwalk.frameworks.pytorch.read.schema import Schema

FAKE = "Fake"


def role(key: str | None) -> str:
    return "fake" if key == FAKE else f"{key} kernel"


def spelled(schema: Schema) -> str:
    """One that is inferred has no text, so its arguments' names stand for it."""
    names = ", ".join(argument.name for argument in schema.arguments or ())
    return schema.local_name + (schema.text or f"({names})")


def miscount(kernel: str, taken: int, schema: Schema, passed: int) -> str:
    return (
        f"{kernel} takes {counted(taken, 'argument')}, but {schema.qualified} passes {passed}; "
        f"make it agree with the schema {spelled(schema)}"
    )
