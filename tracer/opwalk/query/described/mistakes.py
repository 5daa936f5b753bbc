"""What is wrong with a described call that could not be followed."""

import ast
import builtins
import re

from opwalk.base.errors import InputError
from opwalk.base.model import EdgeKind
from opwalk.evaluate.call import as_python
from opwalk.evaluate.values import is_known
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.query import names
from opwalk.query.notation import dtypes_in
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_CALLED = re.compile(r"(?<![\w.])(\w+)\(([\w, ]*)\)")


def lone_visit(store: Store, text: str, evaluation: Evaluation) -> Visit:
    """Of an accessor, say, whose value is known without its source."""
    try:
        outermost = ast.parse(as_python(text), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        outermost = None
    callee = outermost.func if isinstance(outermost, ast.Call) else outermost
    if not isinstance(callee, ast.Attribute | ast.Name):
        raise InputError(
            f"{text!r} calls nothing in these trees; a described tensor is an argument or an operand"
        )
    special = _special_method(store, callee)
    name = special or _name_of(store, callee)
    visit = Visit(names.candidates(store, name)[0], EdgeKind.CALL, None)
    is_meant = special or isinstance(callee, ast.Attribute)
    if is_meant and (is_known(evaluation.result) or evaluation.raised):
        return visit
    if isinstance(callee, ast.Name):
        raise InputError(_advice_for_bare_name(store, name))
    if isinstance(callee.value, ast.Name) and callee.value.id != visit.node.name.partition(".")[0]:
        raise InputError(
            f"nothing is known of {callee.value.id}; describe it, or trace {visit.node.name} by name"
        )
    visit.cut = "it is not evaluated; tracing its name shows the routes that it may take"
    return visit


def _advice_for_bare_name(store: Store, name: str) -> str:
    in_package = f"{store.package}.{name}"
    if rules_of(store).named(store, in_package):
        return f"a described call is Python: write {name} with its module, as in {in_package}"
    if hasattr(builtins, name):
        return f"{name} is Python's own, and calls nothing in these trees"
    return f"a described call is Python: write {name} with its module, or as a tensor's method"


def refuse_unknown_dtypes(store: Store, text: str) -> None:
    rules = rules_of(store)
    for dtype in dtypes_in(rules, text):
        if dtype not in rules.described_dtypes:
            raise InputError(f"{dtype} is no dtype; choose from {' '.join(rules.described_dtypes)}")
    for name, sizes in _CALLED.findall(text):
        if name in rules.described_dtypes:
            raise InputError(f"a tensor's shape goes in square brackets: {name}[{sizes}]")


def refuse_unknown_names(store: Store, text: str, complaint: str) -> None:
    """Raises NotFoundError, with suggestions, if the complaint is about a function that does not exist."""
    for part in ast.walk(ast.parse(as_python(text))):
        callee = part.func if isinstance(part, ast.Call) else None
        if isinstance(callee, ast.Attribute) and complaint.endswith(f" {callee.attr}"):
            names.candidates(store, _name_of(store, callee))


def _name_of(store: Store, callee: ast.Attribute | ast.Name) -> str:
    name = ast.unparse(callee)
    if isinstance(callee, ast.Attribute) and not name.replace(".", "_").isidentifier():
        return f"{rules_of(store).tensor_class}.{callee.attr}"
    return name


def _special_method(store: Store, callee: ast.Attribute | ast.Name) -> str | None:
    """The tensor's, for a built-in such as `len`."""
    if not (isinstance(callee, ast.Name) and hasattr(builtins, callee.id)):
        return None
    rules = rules_of(store)
    name = f"{rules.tensor_class}.__{callee.id}__"
    return name if rules.named(store, name) else None
