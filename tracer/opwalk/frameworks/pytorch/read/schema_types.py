"""How a schema's types are spelled in C++."""

import re
from functools import cache

_LIST = re.compile(r"(.*)\[\d*\]")
_SPELLINGS = {
    "Tensor": "at::Tensor",
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "std::string",
    "SymInt": "c10::SymInt",
}


@cache
def cpp_type(schema_type: str) -> str:
    if schema_type.endswith("?"):
        return f"std::optional<{cpp_type(schema_type[:-1])}>"
    if listed := _LIST.fullmatch(schema_type):
        return f"c10::ArrayRef<{cpp_type(listed[1])}>"
    return _SPELLINGS.get(schema_type, f"at::{schema_type}" if schema_type.isidentifier() else "?")
