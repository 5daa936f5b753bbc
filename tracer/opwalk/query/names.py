"""From a name as someone would type it to the nodes it means."""

import re
from collections.abc import Iterable

from opwalk.base import limits
from opwalk.base.errors import AmbiguousError, InputError, NotFoundError
from opwalk.base.model import Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.files.content import storable
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_file
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.link.symbols import operator_id
from opwalk.store.graph import Store
from opwalk.store.names import last_part

_LOCATION = re.compile(r"(.+\.\w+):(\d{1,9})(?::\d+)?:?")
_GRAD_FN = re.compile(r"(?:grad_fn=)?<(\w+Backward\w*)[^>]*>")
_EXPRESSION = re.compile(r"[\w.]*\s*([-+*/%@&|^~<>=!]{1,3})\s*[\w.]*")
_SUBSCRIPT = re.compile(r"[\w.]*\[.*\]\s*(=.*)?")
_DOTTED = re.compile(r"\w+(\.\w+)*")
_MOST_CANDIDATES = 20
_MOST_PARTS = 100


def resolve(store: Store, text: str, device: str | None = None) -> list[Node]:
    """The overloads of one thing, or an error that says what else to try."""
    nodes = candidates(store, text)
    if device and (local := [n for n in nodes if device_of_file(n.file or "") in (None, device)]):
        nodes = local
    real = [node for node in nodes if not node.traits & NodeTrait.PLACEHOLDER] or nodes
    groups = {
        (node.qualified, node.file): node
        for node in reversed(real)
        if node.kind not in (NodeKind.OPERATOR, NodeKind.DERIVATIVE)
    }
    if len(groups) > 1 and not _LOCATION.fullmatch(text.strip()):
        listed = [
            f"{node.qualified}  {node.kind}  {node.file}:{node.line}" for node in reversed(groups.values())
        ]
        more = f" (first {_MOST_CANDIDATES} shown)" if len(listed) > _MOST_CANDIDATES else ""
        message = f"{text!r} could mean {len(listed)} things{more}; give a longer name or a FILE:LINE"
        raise AmbiguousError(message, listed[:_MOST_CANDIDATES])
    return real


def candidates(store: Store, text: str, *, suggest: bool = True) -> list[Node]:
    """Everything the name could mean, related or not."""
    name = storable(text.strip())
    if not name:
        raise InputError("the name is empty")
    if len(name) > limits.NAME_CHARS:
        raise NotFoundError(f"no name is longer than {limits.NAME_CHARS:,} characters")
    if location := _LOCATION.fullmatch(name):
        return at_location(store, location[1], int(location[2]))
    name = _as_name(name)
    found = _cpp_name(store, name) if "::" in name else _python_name(store, name) or _bare_name(store, name)
    if not found:
        from opwalk.query.search import suggestions

        nearest = suggestions(store, name) if suggest else []
        where = " in the wheel (`opwalk source get` fetches the rest)" * store.sources[0].layout.compiled
        raise NotFoundError(
            f"nothing is named {text.strip()!r}{where}{'; did you mean:' if nearest else ''}", nearest
        )
    return found


def _as_name(text: str) -> str:
    """Drops what surrounds a name in code: arguments, `grad_fn=<...>`, operands."""
    if grad_fn := _GRAD_FN.fullmatch(text):
        return grad_fn[1]
    sign = ""
    if subscript := _SUBSCRIPT.fullmatch(text):
        sign = "[]=" if subscript[1] else "[]"
    elif expression := _EXPRESSION.fullmatch(text):
        sign = expression[1]
    if sign == "-" and text.startswith("-") and len(text) > 1:
        return "Tensor.__neg__"
    if sign in terms.OPERATOR_SIGNS:
        return f"Tensor.__{terms.OPERATOR_SIGNS[sign]}__"
    if sign.endswith("=") and sign[:-1] in terms.OPERATOR_SIGNS:
        return f"Tensor.__i{terms.OPERATOR_SIGNS[sign[:-1]]}__"
    if "operator" in text:
        return text
    while (shorter := re.sub(r"\([^()]*\)|<[^<>]*>", "", text)) != text:
        text = shorter
    return text.partition("(")[0].strip().removeprefix("::")


def find_file(store: Store, written: str) -> tuple[int, str]:
    """The tree and path of an indexed file, given its full path or the end of it."""
    wanted = "/" + re.sub(r"^(\.\.?/)+", "", written.replace("\\", "/")).removeprefix("…/").lstrip("/")
    files = store.files()
    found = [
        (tree, path) for tree, path in files if wanted in (f"/{path}", f"{store.trees[tree].root}/{path}")
    ]
    found = found or [(tree, path) for tree, path in files if f"/{path}".endswith(wanted)]
    # A path from someone else's machine, as in a backtrace.
    found = (
        found
        or sorted(((t, p) for t, p in files if wanted.endswith(f"/{p}")), key=lambda file: -len(file[1]))[:1]
    )
    if len(found) > 1:
        raise AmbiguousError(
            f"{written} could be any of these files", [path for _, path in found[:_MOST_CANDIDATES]]
        )
    if not found:
        raise NotFoundError(f"{written} is not among the indexed files")
    return found[0]


def at_location(store: Store, written: str, line: int) -> list[Node]:
    tree, path = find_file(store, written)
    inside = [node for node in store.at(path, line) if node.tree == tree]
    # A definition is often cited by its `template` or return type line, just above its name.
    inside = (
        inside or [n for n in store.in_file(path) if n.tree == tree and 0 < (n.line or 0) - line <= 3][:1]
    )
    if not inside:
        raise NotFoundError(f"no definition holds {path}:{line}")
    first = inside[0]
    return [
        n
        for n in inside
        if (n.line, n.end_line, n.generated) == (first.line, first.end_line, first.generated)
    ]


def _operators(store: Store, qualified: str) -> list[Node]:
    namespace, _, local_name = qualified.partition("::")
    name, dot, overload = local_name.partition(".")
    overloads = torch_symbols(store.symbols).overloads(namespace, name)
    if dot:
        overloads = [o for o in overloads if o.schema.overload == ("" if overload == "default" else overload)]
    found = _nodes(store, (operator_id(operator.schema.qualified) for operator in overloads))
    return found or [node for node in store.by_qualified(qualified) if node.kind == NodeKind.OPERATOR]


def _cpp_name(store: Store, name: str) -> list[Node]:
    if found := _operators(store, name):
        return found
    scope, _, simple = name.rpartition("::")
    exact = [node for node in store.by_qualified(name) if node.file]
    if scope in ("at", "torch", "Tensor", "at::Tensor", "torch::Tensor"):
        generated = _operators(store, f"{terms.OPERATOR_NAMESPACE}::{simple.removesuffix('_symint')}")
        if generated:
            return generated
    named = [node for node in store.by_name(simple) if node.kind != NodeKind.UNRESOLVED]
    structured = [node for node in named if node.qualified.endswith(f"{scope}::structured_{simple}::impl")]
    return (
        exact
        or structured
        or [n for n in named if n.qualified.endswith(f"::{name}") or name in (n.name, n.qualified)]
    )


def _python_name(store: Store, name: str) -> list[Node]:
    if not _DOTTED.fullmatch(name) or not 0 < name.count(".") < _MOST_PARTS:
        return []
    names, package = TorchNames(torch_symbols(store.symbols), store.package), store.package
    head, *rest = name.split(".")
    paths = [(head, *rest), (package, *rest) if head == terms.PYTORCH.package else (package, head, *rest)]
    if head in terms.ABBREVIATIONS:
        paths.insert(0, (package, *terms.ABBREVIATIONS[head].split("."), *rest))
    if len(rest) == 1 and head not in terms.ABBREVIATIONS and not store.symbols.python(head):
        if overload := _operators(store, f"{terms.OPERATOR_NAMESPACE}::{name}"):
            return overload
        # In `x.to`, x is whatever the user calls their tensor; in `rt.ones`, whatever they call the package.
        is_module = head == terms.PYTORCH.package or bool(store.symbols.python(f"{package}.{head}"))
        paths += [] if is_module or head[0].isupper() else [(package, "Tensor", *rest), (package, *rest)]
    found = next(filter(None, map(names.targets, paths)), ())
    return _nodes(store, found) or [
        n for n in store.by_name(rest[-1]) if f".{n.qualified}".endswith(f".{name}") or n.name == name
    ]


def _bare_name(store: Store, name: str) -> list[Node]:
    if not name or name != last_part(name):
        return []
    if found := _operators(store, f"{terms.OPERATOR_NAMESPACE}::{name}"):
        return found
    named = store.by_name(name)
    if name.endswith("Backward"):
        named += [node for number in range(10) for node in store.by_name(f"{name}{number}")]
    for is_wanted in (
        lambda node: node.kind in (NodeKind.OPERATOR, NodeKind.DERIVATIVE),
        lambda node: node.traits & NodeTrait.PUBLIC and node.name.count(".") == 1,
        lambda node: node.file and not node.plumbing and not node.traits & NodeTrait.META,
    ):
        if found := [node for node in named if is_wanted(node)]:  # type: ignore[no-untyped-call]
            return found
    return [node for node in named if node.kind != NodeKind.UNRESOLVED]


def _nodes(store: Store, ids: Iterable[str]) -> list[Node]:
    return [node for node in map(store.node, dict.fromkeys(ids)) if node.kind != NodeKind.UNRESOLVED]
