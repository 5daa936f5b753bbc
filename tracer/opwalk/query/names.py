"""From a name as someone would type it to the nodes it means."""

import re
from operator import attrgetter

from opwalk.base import limits
from opwalk.base.errors import AmbiguousError, InputError, NotFoundError
from opwalk.base.model import Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.files.content import storable
from opwalk.query.rules import rules_of
from opwalk.read.facts import OPERATOR_METHODS
from opwalk.store.graph import Store

_LOCATION = re.compile(r"(.+\.\w+):(\d{1,9})(?::\d+)?:?")
_EXPRESSION = re.compile(r"[\w.]*\s*([-+*/%@&|^~<>=!]{1,3})\s*[\w.]*")
_SUBSCRIPT = re.compile(r"[\w.]*\[.*\]\s*(=.*)?")
_ENTRY_POINT = "main"  # a framework has many, but whoever adds a program means their own
_MOST_CANDIDATES = 20


def resolve(store: Store, text: str, device: str | None = None) -> list[Node]:
    """The overloads of one thing, or an error that says what else to try."""
    nodes = candidates(store, text)
    nodes = [node for node in nodes if rules_of(store).may_run_on(node, device)] or nodes
    real = [node for node in nodes if not node.traits & NodeTrait.PLACEHOLDER] or nodes
    if text.strip() == _ENTRY_POINT:
        real = [node for node in real if node.tree] or real
    distinct = (node for node in reversed(real) if node.kind not in (NodeKind.OPERATOR, NodeKind.DERIVATIVE))
    groups = {(node.qualified, node.file): node for node in distinct}
    if len(groups) > 1 and not _LOCATION.fullmatch(text.strip()):
        listed = [f"{n.qualified}  {n.kind}  {n.file}:{n.line}" for n in reversed(groups.values())]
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
    rules = rules_of(store)
    name = rules.name_in(name) or _as_name(name, rules.tensor_class)
    found = rules.named(store, name)
    if not found:
        from opwalk.query.similar import suggestions

        nearest = suggestions(store, name) if suggest else []
        where = " in the wheel (`opwalk source get` fetches the rest)" * store.sources[0].layout.compiled
        raise NotFoundError(
            f"nothing is named {text.strip()!r}{where}{'; did you mean:' if nearest else ''}", nearest
        )
    return found


def _as_name(text: str, tensor: str) -> str:
    """Drops what surrounds a name in code: arguments and operands."""
    sign = ""
    if subscript := _SUBSCRIPT.fullmatch(text):
        sign = "[]=" if subscript[1] else "[]"
    elif expression := _EXPRESSION.fullmatch(text):
        sign = expression[1]
    if sign == "-" and text.startswith("-") and len(text) > 1:
        return f"{tensor}.__neg__"
    if sign in OPERATOR_METHODS:
        return f"{tensor}.__{OPERATOR_METHODS[sign]}__"
    if sign.endswith("=") and sign[:-1] in OPERATOR_METHODS:
        return f"{tensor}.__i{OPERATOR_METHODS[sign[:-1]]}__"
    if "operator" in text:
        return text
    while (shorter := re.sub(r"\([^()]*\)|<[^<>]*>", "", text)) != text:
        text = shorter
    return text.partition("(")[0].strip().removeprefix("::")


def find_file(store: Store, written: str) -> tuple[int, str]:
    """The tree and path of an indexed file, given its full path or the end of it."""
    wanted = "/" + re.sub(r"^(\.\.?/)+", "", written.replace("\\", "/")).removeprefix("…/").lstrip("/")
    files = store.files()
    found = [(t, path) for t, path in files if wanted in (f"/{path}", f"{store.trees[t].root}/{path}")]
    found = found or [(tree, path) for tree, path in files if f"/{path}".endswith(wanted)]
    # A path from someone else's machine, as in a backtrace.
    if not found and (ends := [(tree, path) for tree, path in files if wanted.endswith(f"/{path}")]):
        return max(ends, key=lambda file: len(file[1]))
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
    span = attrgetter("line", "end_line", "generated")
    return [node for node in inside if span(node) == span(inside[0])]


def cpp_named(store: Store, name: str) -> list[Node]:
    """By a C++ name in full, or else by its end."""
    if exact := [node for node in store.by_qualified(name, outside=False) if node.file]:
        return exact
    named = [node for node in store.by_name(name.rpartition("::")[2]) if node.kind != NodeKind.UNRESOLVED]
    return [n for n in named if n.qualified.endswith(f"::{name}") or name in (n.name, n.qualified)]


def python_named(store: Store, name: str) -> list[Node]:
    """By the end of a dotted name."""
    named = store.by_name(last_part(name))
    return [node for node in named if f".{node.qualified}".endswith(f".{name}") or node.name == name]


def plainly_named(store: Store, *names: str) -> list[Node]:
    """By one word: the most prominent kind of thing that has it."""
    named = [node for name in names for node in store.by_name(name, outside=False)]
    return (
        [node for node in named if node.kind in (NodeKind.OPERATOR, NodeKind.DERIVATIVE)]
        or [node for node in named if node.traits & NodeTrait.PUBLIC and node.name.count(".") == 1]
        or [node for node in named if node.file and not node.plumbing and not node.traits & NodeTrait.META]
        or [node for name in names for node in store.by_name(name) if node.kind != NodeKind.UNRESOLVED]
    )
