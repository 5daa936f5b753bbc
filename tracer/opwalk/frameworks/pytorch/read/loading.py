"""Modules that Python compiles as it runs: `load` from files, and `load_inline` from its own strings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from opwalk.files.listing import CPP_SUFFIXES
from opwalk.frameworks.pytorch import terms
from opwalk.read.python.lowering import Source, field, parts

# Each loader's parameters, as far as they matter.
_PARAMETERS = {
    "load": ("name", "sources"),
    "load_inline": ("name", "cpp_sources", "cuda_sources", "functions"),
}
_CALL = re.compile(rb"\b(load|load_inline)\s*\(")
_ESCAPE = re.compile(r"""\\([\\"'nt])""")
_DEEPEST = 4  # variables that are followed, one through another


class Load(NamedTuple):
    name: str  # empty if it is computed
    line: int  # the call's last
    files: list[str]  # as written, so perhaps only the ends of their paths
    code: list[Node]  # strings of C++
    functions: list[str]  # that it binds by their own names


def may_load(text: str) -> bool:
    return "cpp_extension" in text


def read_loads(source: Source) -> list[Load]:
    loads = []
    for found in _CALL.finditer(source.code):
        call = source.enclosing(found.start(), "call")
        if call is None or call.children[0].end_byte != found.end(1):
            continue
        given = _arguments(source, call, _PARAMETERS[found[1].decode()])
        strings = {name: [*_strings(source, node)] for name, node in given.items()}
        texts = {name: [_content(source, node) for node in nodes] for name, nodes in strings.items()}
        names = texts.get("name", [])
        load = Load(
            names[0] if len(names) == 1 and names[0].isidentifier() else "",
            call.end_point[0] + 1,
            [text for text in texts.get("sources", ()) if text.endswith(CPP_SUFFIXES)],
            [*strings.get("cpp_sources", ()), *strings.get("cuda_sources", ())],
            [text for text in texts.get("functions", ()) if text.isidentifier()],
        )
        loads += [load] if load.files or load.code or load.functions else []
    return loads


def inline_cpp(source: Source, loads: list[Load]) -> str:
    """The C++ that the file's strings hold, on their own lines, with the bindings that the loader adds."""
    lines = [""] * (source.code.count(b"\n") + 1)
    for string in sorted({node for load in loads for node in load.code}, key=lambda node: node.start_byte):
        content = _content(source, string)
        if not content.endswith(CPP_SUFFIXES):  # the name of a file that is read into the source
            for row, line in enumerate(content.split("\n"), string.start_point[0]):
                lines[row] += line
    for load in loads:
        if bindings := "".join(f'm.def("{name}", &{name});' for name in load.functions):
            module = load.name or terms.EXTENSION_NAME[0]
            lines[load.line - 1] += f" {terms.PYBIND_MODULE_MACRO}({module}, m) {{ {bindings} }}"
    return "\n".join(lines)


def inline_cpp_of(text: str) -> str:
    source = Source(text)
    return inline_cpp(source, read_loads(source))


def _arguments(source: Source, call: Node, parameters: tuple[str, ...]) -> dict[str, Node]:
    listed = parts(call.children[-1])
    given = dict(zip(parameters, (each for each in listed if each.type != "keyword_argument"), strict=False))
    keywords = (each for each in listed if each.type == "keyword_argument")
    return given | {source.text(field(each, "name")): field(each, "value") for each in keywords}


def _strings(source: Source, node: Node, depth: int = 0) -> Iterator[Node]:
    """The literals that an expression is made from, through the variables in it."""
    if node.type == "string":
        yield node
    elif node.type == "identifier":
        if depth < _DEEPEST and (value := _last_assigned(source, node)):
            yield from _strings(source, value, depth + 1)
    elif node.type in ("pair", "attribute"):  # a function's name before its documentation, or an owner
        yield from _strings(source, node.children[0], depth)
    else:
        for part in parts(node):
            yield from _strings(source, part, depth)


def _last_assigned(source: Source, name: Node) -> Node | None:
    """Before the use if it is, since a function may use a global that is set below it."""
    pattern = rb"(?m)^[ \t]*(" + re.escape(source.text(name).encode()) + rb") *(?::[^=\n]+)?=(?!=)"
    found = (source.enclosing(each.start(1), "assignment") for each in re.finditer(pattern, source.code))
    assignments = [each for each in found if each and source.text(each.children[0]) == source.text(name)]
    earlier = [each for each in assignments if each.end_byte <= name.start_byte]
    return (earlier or assignments)[-1].child_by_field_name("right") if assignments else None


def _content(source: Source, string: Node) -> str:
    """On as many lines as it is written. A formatted string's expressions stay, as if they were macros."""
    opener, *_, closer = string.children
    prefix = source.text(opener).lower()
    text = source.code[opener.end_byte : closer.start_byte].decode(errors="replace")
    if "f" in prefix:
        text = re.sub(r"\{(\{)|\}(\})|[{}]", lambda brace: brace[1] or brace[2] or "", text)
    return text if "r" in prefix else _ESCAPE.sub(lambda found: found[1].strip("nt") or " ", text)
