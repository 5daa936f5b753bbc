"""Finds where a function, in C++ or Python, writes to the elements of a tensor that it is handed."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Node, NodeKind, Place
from opwalk.features.walks import inner_parts
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.read.cpp.plain import LAUNCH_MARK
from opwalk.read.facts import Macro
from opwalk.read.trees import text_of
from opwalk.syntax import tree as t
from opwalk.syntax.files import BuiltFile
from opwalk.syntax.python import lower_statement

_TO_POINTER = re.compile(r"(mutable_)?data(_ptr)?")
_TO_ACCESSOR = re.compile(r"(generic_)?(packed_)?accessor(32|64)?")
# Written out, since an extension may be checked without the schemas that say what makes a view.
_SAME_ELEMENTS = re.compile(
    r"view(_as)?|reshape|flatten|(un)?squeeze|select|narrow|slice|transpose|permute|t|detach|contiguous|value"
)
_IN_PLACE = re.compile(r"(?!requires_grad_|share_memory_|rename_|pin_memory_)[a-z]\w*[a-z\d]_")
# These write through their first argument.
_WRITERS = re.compile(
    r"(std::)?mem(cpy|set|move)|std::fill(_n)?|(cuda|hip)Mem(cpy|set)(Async)?"
    r"|(\w+::)*\w*[aA]tomic(Add|Sub|Max|Min|Exch|CAS)\w*|tl\.(store|atomic_\w+)"
)
_OF_THE_FRAMEWORK = re.compile(r"(at|torch)::[\w:]+|(torch|F)\.[\w.]+")
_WORD = re.compile(r"\w+")
_DEEPEST = 4


class Form(Enum):
    TENSOR = auto()
    LIST = auto()  # of tensors
    POINTER = auto()
    ACCESSOR = auto()  # unlike a pointer's, its items may be rows


class Held(NamedTuple):
    """What a variable shares its elements with."""

    argument: str
    form: Form
    is_for_writing: bool = False  # it was asked for as `mutable_data_ptr`


class Writes:
    def __init__(self, context: TorchContext) -> None:
        self.context = context
        self.function_of = cache(self._function_of)
        self._built_file = cache(self._read_built_file)
        self._found: dict[tuple[str, tuple[tuple[str, Held], ...]], dict[str, Place]] = {}

    def through(self, node: Node, held: Mapping[str, Held], depth: int = 0) -> dict[str, Place]:
        """The first write to each argument. `held` is by the function's own parameters."""
        question = (node.id, tuple(held.items()))
        if question not in self._found:
            self._found[question] = {}
            if depth <= _DEEPEST and (function := self.function_of(node)):
                self._found[question] = _Walk(self, node, dict(held), depth).run(function.body)
        return self._found[question]

    def _read_built_file(self, tree: int, path: str) -> BuiltFile:
        def macro(name: str) -> Macro | None:
            return next((symbol.macro for symbol in self.context.symbols.macros(name)), None)

        return BuiltFile(path, self.context.text(tree, path), self.context.store.rules.read.dialect, macro)

    def _function_of(self, node: Node) -> t.Function | None:
        context = self.context
        if not node.file or node.generated or node.kind in (NodeKind.OPERATOR, NodeKind.STUB):
            return None
        if node.file.endswith(".py"):
            lowered = lower_statement(context.source(node), node.line or 1)
            return (
                lowered.value
                if isinstance(lowered, t.Assignment) and isinstance(lowered.value, t.Function)
                else None
            )
        if node.name.startswith("lambda for "):
            return (declared := context.registry.declared(node)) and declared.body
        name = node.qualified.rpartition("::")[2]
        facts = (
            f for f in context.facts(node.tree, node.file).functions if (f.line, f.name) == (node.line, name)
        )
        return next((self._built_file(node.tree, node.file).function(f) for f in facts if f.body), None)


class _Walk:
    """In source order, and without regard to branches: a variable holds what it was last given."""

    def __init__(self, writes: Writes, node: Node, held: dict[str, Held], depth: int) -> None:
        self._writes = writes
        self._store = writes.context.store
        self._node = node
        self._held = held
        self._depth = depth
        self._found: dict[str, Place] = {}

    def run(self, body: t.Syntax) -> dict[str, Place]:
        self._visit(body)
        return self._found

    def _note(self, held: Held | None, syntax: t.Syntax) -> None:
        if held:
            place = Place(self._node.tree, self._node.file or "", syntax.line)
            self._found.setdefault(held.argument, place)

    def _visit(self, syntax: t.Syntax) -> None:
        # Most of a kernel names none of the variables, and need not even be lowered.
        if self._held.keys().isdisjoint(_WORD.findall(text_of(syntax.origin))):
            return
        match syntax:
            case t.Declaration(names=names, value=value, arguments=arguments):
                self._visit_parts(syntax)
                given = value or (arguments[0] if arguments and "ensor" in syntax.type else None)
                held = self._origin(given) if given and len(names) == 1 else None
                # A number that is read from an accessor is a copy.
                is_read = (
                    held
                    and held.form == Form.ACCESSOR
                    and isinstance(given, t.Item)
                    and not syntax.type.startswith("auto")
                )
                self._bind(names, None if is_read else held)
            case t.Assignment():
                self._visit(syntax.value)
                self._assign(syntax)
            case t.Each(target=target, items=items, body=body):
                held = self._origin(items)
                is_listed = held and held.form == Form.LIST and len(_names(target)) == 1
                self._bind(_names(target), held._replace(form=Form.TENSOR) if held and is_listed else None)
                self._visit(body)
            case t.Function(parameters=parameters, body=body):
                outer = dict(self._held)
                self._bind([parameter.name for parameter in parameters], None)
                self._visit(body)
                self._held = outer
            case t.Call():
                self._visit_parts(syntax)
                self._call(syntax)
            case _:
                self._visit_parts(syntax)

    def _visit_parts(self, syntax: t.Syntax) -> None:
        for part in inner_parts(syntax):
            self._visit(part)

    def _bind(self, names: list[str], held: Held | None) -> None:
        for name in names:
            self._held.pop(name, None)
            self._held |= {name: held} if held else {}

    def _assign(self, syntax: t.Assignment) -> None:
        match syntax.target:
            case t.Name(name=name) if syntax.sign:
                held = self._held.get(name)
                self._note(held if held and held.form == Form.TENSOR else None, syntax)
            case t.Name(name=name):
                self._bind([name], self._origin(syntax.value))
            case t.Item(subject=subject) | t.Unary(sign="*", operand=subject):
                held = self._origin(subject)
                # `*optional = tensor` and `items[0] = tensor` only change what a variable refers to.
                is_handle = held and (
                    held.form == Form.LIST
                    or (held.form == Form.TENSOR and isinstance(syntax.target, t.Unary))
                )
                self._note(None if is_handle else held, syntax)
            case other:
                self._bind(_names(other), None)

    def _origin(self, syntax: t.Syntax) -> Held | None:
        match syntax:
            case t.Name(name=name):
                return self._held.get(name)
            case t.Conversion(arguments=[value]) | t.Assignment(target=value, sign="+" | "-"):
                return self._origin(value)
            case t.Unary(sign="&", operand=t.Item(subject=subject)):
                return self._origin(subject)
            case t.Binary(sign="+" | "-", left=left):
                return held if (held := self._origin(left)) and held.form == Form.POINTER else None
            case t.Choice(if_true=first, if_false=second):
                return self._origin(first) or self._origin(second)
            case t.Item(subject=subject, index=index):
                held = self._origin(subject)
                if held and held.form == Form.LIST:
                    return held._replace(form=Form.TENSOR)
                # In Python, an index that is a tensor makes a copy.
                is_view = not self._is_python or _is_plain_index(index)
                return held if held and is_view and held.form != Form.POINTER else None
            case t.Unary(sign="*", operand=operand) | t.Member(subject=operand, name="data" | "T" | "mT"):
                return (
                    held
                    if (held := self._origin(operand)) and held.form in (Form.TENSOR, Form.LIST)
                    else None
                )
            case t.Call(callee=t.Member(subject=subject, name=name)) if held := self._origin(subject):
                if _TO_POINTER.fullmatch(name) and held.form != Form.LIST:
                    return held._replace(form=Form.POINTER, is_for_writing=name.startswith("mutable"))
                if _TO_ACCESSOR.fullmatch(name):
                    return held._replace(form=Form.ACCESSOR)
                return held if _SAME_ELEMENTS.fullmatch(name) or _IN_PLACE.fullmatch(name) else None
        return None

    @property
    def _is_python(self) -> bool:
        return (self._node.file or "").endswith(".py")

    def _call(self, call: t.Call) -> None:
        # Triton launches are written `kernel[grid](...)`.
        callee = call.callee.subject if isinstance(call.callee, t.Item) else call.callee
        name = callee.name.rpartition("::")[2] if isinstance(callee, t.Name | t.Member) else ""
        placed = [
            a
            for a in call.arguments
            if not isinstance(a, t.Keyword) and getattr(a, "name", "") != LAUNCH_MARK
        ]
        named = {a.name: self._origin(a.value) for a in call.arguments if isinstance(a, t.Keyword)}
        given = [self._origin(argument) for argument in placed]
        this = self._origin(callee.subject) if isinstance(callee, t.Member) else None
        if this and this.form == Form.TENSOR and _IN_PLACE.fullmatch(name):
            self._note(this, call)
        elif given and given[0] and given[0].form == Form.POINTER and _WRITERS.fullmatch(callee.text):
            self._note(given[0], call)
        elif _is_framework_call(callee) and not this:
            is_first_written = name.endswith("_out") or _IN_PLACE.fullmatch(name.lstrip("_"))
            self._note(named.get("out") or (given[0] if given and is_first_written else None), call)
        if (any(given) or any(named.values())) and not any(isinstance(a, t.Spread) for a in placed):
            self._follow(call, name, given, named)

    def _follow(
        self, call: t.Call, name: str, given: list[Held | None], named: dict[str, Held | None]
    ) -> None:
        """What every function that may be meant writes. With none to read, a mutable pointer is enough."""
        callees = list(self._callees(call, name))
        each = [self._written_by(callee, call, given, named) for callee in callees]
        if not any(map(self._writes.function_of, callees)) and not name.isupper() and "cast" not in name:
            self._note(next((held for held in given if held and held.is_for_writing), None), call)
        for argument, write in each[0].items() if each else ():
            if all(argument in other for other in each):
                self._found.setdefault(argument, write)

    def _callees(self, call: t.Call, name: str) -> Iterator[Node]:
        for edge in self._store.out_edges(self._node.id):
            if (
                edge.kind in (EdgeKind.CALL, EdgeKind.LAUNCH)
                and call.line <= (edge.line or 0) <= call.callee.end_line
            ):
                callee = self._store.node(edge.target)
                if name in re.split(r"::|\.", callee.qualified) or name == "default":
                    bound = [e for e in self._store.out_edges(callee.id) if e.kind == EdgeKind.BIND]
                    yield self._store.node(bound[0].target) if len(bound) == 1 else callee

    def _written_by(
        self, callee: Node, call: t.Call, given: list[Held | None], named: dict[str, Held | None]
    ) -> dict[str, Place]:
        if callee.kind == NodeKind.OPERATOR:
            operator = self._writes.context.symbols.operator(callee.qualified)
            if not operator or operator.native:
                return {}  # the name has told
            arguments = self._writes.context.schema_of(operator).arguments or ()
            passed = dict(zip((a.name for a in arguments), given, strict=False)) | named
            write = Place(self._node.tree, self._node.file or "", call.line)
            return {
                shared.argument: write for a in arguments if a.is_mutable and (shared := passed.get(a.name))
            }
        # The framework's own helpers are many, and some write only to what they have copied.
        function = self._writes.function_of(callee) if callee.tree == self._node.tree else None
        names = [parameter.name for parameter in function.parameters] if function else []
        if names[:1] in (["self"], ["cls"], ["ctx"]) and (callee.file or "").endswith(".py"):
            names = names[1:]
        passed = dict(zip(names, given, strict=False)) | {
            name: named[name] for name in names if name in named
        }
        held = {name: each for name, each in passed.items() if each}
        if callee.kind == NodeKind.KERNEL and (callee.file or "").endswith(".py"):  # Triton passes addresses
            held = {name: each._replace(form=Form.POINTER) for name, each in held.items()}
        return self._writes.through(callee, held, self._depth + 1) if held else {}


def _names(target: t.Syntax) -> list[str]:
    if isinstance(target, t.Declaration):
        return target.names
    if isinstance(target, t.Group):
        return [name for item in target.items for name in _names(item)]
    return [target.name] if isinstance(target, t.Name) else []


def _is_plain_index(index: t.Syntax) -> bool:
    if isinstance(index, t.Group):
        return index.shape == t.Shape.SLICE or all(map(_is_plain_index, index.items))
    return isinstance(index, t.Constant)


def _is_framework_call(callee: t.Syntax) -> bool:
    return bool(_OF_THE_FRAMEWORK.fullmatch(callee.text))
