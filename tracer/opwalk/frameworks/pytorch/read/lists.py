"""The lists in PyTorch's own Python that decide which names get bindings and which Python kernels count."""

import ast
import re
from collections.abc import Iterator, Sequence

from opwalk.frameworks.pytorch.read.facts import (
    BOUND_NAMES,
    DOCUMENTED_FUNCTIONS,
    DOCUMENTED_METHODS,
    KEPT_META_KERNELS,
    UNBOUND_NAMES,
    UNBOUND_SIGNATURES,
    UNEXPORTED_FUNCTIONS,
)
from opwalk.read.python.lowering import Definition, last_name

_OPERATOR = re.compile(r"(?:torch\.ops\.)?(\w+)\.([\w.]+)")
# By the end of a module's name, the lists that it holds.
_HOMES = {
    "gen_python_functions": (UNBOUND_NAMES, UNBOUND_SIGNATURES),
    "torch": (UNEXPORTED_FUNCTIONS,),
    "_meta_registrations": (KEPT_META_KERNELS,),
    "_torch_docs": (DOCUMENTED_FUNCTIONS,),
    "_tensor_docs": (DOCUMENTED_METHODS,),
}


def read_lists(module: str, statements: Sequence[ast.stmt]) -> dict[str, tuple[str, ...]]:
    wanted = _HOMES.get(module.rpartition(".")[2], ())
    found: dict[str, list[str]] = {}
    for statement in statements if wanted else ():
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if name in wanted:
                    found[name] = [*_listed(value)]
            case Definition(name=name) if name in wanted:
                found[name] = [text for text in _listed(statement) if "::" in text]
            case ast.Expr(ast.Call(ast.Name(name), [ast.Constant(str(text)), *_])) if name in wanted:
                found.setdefault(name, []).append(text)
            case ast.Expr(ast.Call(ast.Name(name), [ast.Attribute(ast.Name()) as subject, *_])):
                if name in wanted:
                    found.setdefault(name, []).append(last_name(subject))
    return {name: tuple(texts) for name, texts in found.items()}


def read_bound_names(text: str) -> dict[str, tuple[str, ...]]:
    """The keys of one generated dictionary, a line each."""
    return {BOUND_NAMES: tuple(re.findall(r"^ +torch\.([\w.]+):", text, re.MULTILINE))}


def operators_given_to(function: str, text: str) -> dict[str, int]:
    """The operators in the lists that a module hands to `function`, by qualified name, with their lines."""
    code = re.sub("#.*", "", text)
    found: dict[str, int] = {}
    for call in re.finditer(rf"(?<!def )\b{function}\((?:\s*\w+,)?\s*(?:\[([^\]]*)\]|(\w+)\s*\))", code):
        listed = call if call[1] else re.search(rf"^{call[2]}\b[^=\n]*= *\[([^\]]*)\]", code, re.MULTILINE)
        line, done = 1, 0
        for item in _OPERATOR.finditer(code, *listed.span(1)) if listed else ():
            line, done = line + code.count("\n", done, item.start()), item.start()
            found.setdefault(f"{item[1]}::{item[2]}", line)
    return found


def _listed(code: ast.AST) -> Iterator[str]:
    for node in ast.walk(code):
        for item in node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else ():
            if isinstance(item, ast.Constant) and isinstance(item.value, str):
                yield item.value
