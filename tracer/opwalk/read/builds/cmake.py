"""A CMake file as a flat list of commands."""

from collections.abc import Iterator

from tree_sitter import Language, Node

from opwalk.base import limits
from opwalk.read.builds.facts import BuildScript, Command
from opwalk.read.trees import parse_within, row_of_fault, text_of


def read_cmake(path: str, text: str) -> BuildScript:
    import tree_sitter_cmake

    code = text.encode(errors="replace") + b"\n"
    root = parse_within(limits.BODY_SECONDS, Language(tree_sitter_cmake.language()), code)
    if root.has_error:
        raise SyntaxError("invalid syntax", (path, row_of_fault(root) + 1, 1, ""))
    return BuildScript(0, path, commands=tuple(_commands(root)))


def _commands(node: Node) -> Iterator[Command]:
    if node.type.endswith("_command"):
        listed = [part for child in node.children if child.type == "argument_list" for part in child.children]
        arguments = (_argument(part) for part in listed if not part.type.endswith("comment"))
        yield Command(_text(node.children[0]).lower(), tuple(arguments))
    else:
        for child in node.named_children:
            yield from _commands(child)


def _argument(node: Node) -> str:
    text = _text(node)
    if node.children and node.children[0].type == "bracket_argument":
        edge = text.index("[", 1) + 1
        return '"' + text[edge:-edge]
    return text[:-1] if text.startswith('"') else text


def _text(node: Node) -> str:
    return text_of(node).replace("\0", "")
