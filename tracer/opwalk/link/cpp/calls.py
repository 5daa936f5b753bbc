"""Follows a body's steps, inferring each value's type and drawing an edge for each call."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import cast

from opwalk.base.model import EdgeKind
from opwalk.base.traits import EdgeTrait
from opwalk.link.cpp import types
from opwalk.link.cpp.callees import QUEUEING, Callees
from opwalk.link.cpp.overloads import Candidate, Choice
from opwalk.link.cpp.resolution import CallResolver
from opwalk.link.cpp.types import Type
from opwalk.link.cpp.vendors import VENDOR_METHODS, is_builtin
from opwalk.link.symbols import FunctionSymbol
from opwalk.link.unit import Unit
from opwalk.read.facts import Body, Step, StepCode

_CONTAINERS = (types.LIST, types.OPTIONAL, types.POINTER, types.TUPLE, "string")
_CallRule = Callable[[Step, Type | None, Sequence[Type | None]], Type | None]
_NULLS = frozenset({"nullopt", "NULL"})
_COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!="})
_ARITHMETIC = frozenset({"max", "min", "abs", "clamp", "ceil_div"})
_REAL_FUNCTIONS = frozenset(
    {"sqrt", "pow", "log", "exp", "floor", "ceil", "infinity", "epsilon", "quiet_NaN"}
)


class BodyLinker(CallResolver):
    """A framework's subclass overrides the handling of a kind of step, or the methods at the end."""

    def __init__(self, unit: Unit, callees: Callees, scope: str, body: Body) -> None:
        super().__init__(unit, callees, scope, body)
        self.unknown_tensor_methods: list[tuple[str, int]] = []
        values, handlers = self._values, _handlers(cast(Hashable, type(self)))
        for at, step in enumerate(body.steps):
            self._at, self._step = at, step
            values[at] = handlers[step.code](self, step)
            if step.name in QUEUEING and step.arguments:
                self._queue(step)

    def _queue(self, step: Step) -> None:
        """An object that is handed to a queue is run later. It may be any that the function has made."""
        made = (self._type(at) for at, each in enumerate(self.body.steps[: self._at]) if "make_" in each.name)
        for work in dict.fromkeys(each.item for each in made if each and each.name == types.POINTER):
            self._draw(Choice(self._callees.queued_work(work) if work else ()).doubted(), EdgeKind.CALL)

    def _name(self, step: Step) -> Type | None:
        written = step.name
        qualifier, name = self._conventions.split_name(written)
        if name in _NULLS:
            return types.NULL
        if name == "__func__":
            return types.STRING
        meaning = self._callees.meaning(written, self._scope)
        if meaning.stub:
            self._link(meaning.stub, EdgeKind.REFERENCE)
        elif meaning.candidates:
            self._draw(
                self._choose(self._specialized(meaning.candidates, step.template_arguments), None),
                EdgeKind.REFERENCE,
            )
            self._template_references(step.template_arguments)
            return Type(types.CALLABLE)
        elif not meaning.is_variable and qualifier:
            enumeration = self._scopes.type(qualifier, self._scope)
            return None if name == "value" else enumeration
        elif step.template_arguments:
            self._template_references(step.template_arguments)
        return meaning.type

    def _call(self, step: Step) -> Type | None:
        return self._remembered(self._function_call, step, None)

    def _method(self, step: Step) -> Type | None:
        return self._remembered(self._method_call, step, self._type(step.subject))

    def _remembered(self, work_out: _CallRule, step: Step, receiver: Type | None) -> Type | None:
        """A file makes the same few calls, with the same types, over and over."""
        at, links = self._at, self.links
        arguments = tuple(map(self._type, step.arguments))
        # A method is found by its receiver, wherever the call stands.
        scope = self._scope if step.code == StepCode.CALL or step.template_arguments else None
        key = (
            step.name,
            step.template_arguments,
            scope,
            step.code,
            receiver,
            arguments,
            step.traits & EdgeTrait.LAUNCH,
        )
        known = self._callees.calls.get(key)
        if known is None:
            peculiar = len(self.unresolved) + len(self.unknown_tensor_methods) + self._ties
            result = work_out(step, receiver, arguments)
            if peculiar == len(self.unresolved) + len(self.unknown_tensor_methods) + self._ties:
                self._callees.calls[key] = (links.get(at, ()), result, self._spellings.get(at, ""))
            return result
        if known[0]:
            links[at] = known[0]
        self._spellings[at] = known[2]
        return known[1]

    def _function_call(
        self, step: Step, receiver: Type | None, arguments: Sequence[Type | None]
    ) -> Type | None:
        written, template_arguments = step.name, step.template_arguments
        qualifier, name = self._conventions.split_name(written)
        if template_arguments:
            self._template_references(template_arguments)
        if qualifier == "std":
            return self._standard_call(written, name, arguments, template_arguments)
        if qualifier and template_arguments and (holder := self._container(qualifier, template_arguments)):
            return holder
        meaning = self._callees.meaning(written, self._scope)
        if meaning.stub:
            self._link(meaning.stub)
            return None
        if meaning.is_variable:
            return self._call_object(meaning.type, arguments)
        candidates = meaning.candidates
        if qualifier is None and not self._are_members(candidates):
            candidates = tuple(dict.fromkeys(candidates + self._callees.by_arguments(name, arguments)))
        if step.traits & EdgeTrait.LAUNCH:
            candidates = self._callees.launched(written, candidates)
        if qualifier is None and self._is_from_c(name, candidates, arguments):
            return types.DOUBLE if types.DOUBLE in arguments else None
        if qualifier is None and self._is_elementwise(candidates, arguments):
            return types.SIMD if types.SIMD in arguments else None
        if qualifier and not candidates and self._scopes.type(qualifier, self._scope) == types.SIMD:
            return types.INT if name == "size" else types.SIMD
        constructed = written + (f"<{','.join(template_arguments)}>" if template_arguments else "")
        may_be_type = name[0].isupper() if candidates else not self._conventions.library_of(written)
        if may_be_type and (made := self._scopes.type(constructed, self._scope)):
            return self._constructed(made, arguments)
        if not candidates:
            self._outside(written)
            return None
        return self._resolve(self._specialized(candidates, template_arguments), arguments, template_arguments)

    def _is_from_c(
        self, name: str, candidates: Sequence[Candidate], arguments: Sequence[Type | None]
    ) -> bool:
        """As `pow(2.0, 3)` is, where none of the tree's own functions of that name takes plain numbers."""
        on_numbers = bool(arguments) and all(argument in types.NUMBERS for argument in arguments)
        return on_numbers and is_builtin(name) and not self._choose(candidates, arguments).candidates

    def _container(self, qualifier: str, template_arguments: tuple[str, ...]) -> Type | None:
        """What a static maker such as `Holder<T>::borrowed` returns."""
        return self._system.template_type(
            self._conventions.split_name(qualifier)[1], tuple(map(self._type, template_arguments))
        )

    def _are_members(self, candidates: Sequence[Candidate]) -> bool:
        symbol = candidates[0].symbol if candidates else None
        if symbol is not None and not isinstance(symbol, FunctionSymbol):
            return self._scope == self._system.tensor.name
        return symbol is not None and self._scopes.declaration(symbol.scope) is not None

    def _standard_call(
        self, written: str, name: str, arguments: Sequence[Type | None], template_arguments: tuple[str, ...]
    ) -> Type | None:
        first = arguments[0] if arguments else None
        if name == "get" and template_arguments:
            return _member(first, template_arguments[0])
        if name in ("make_unique", "make_shared") and template_arguments:
            made = self._scopes.type(template_arguments[0], self._scope)
            return Type(types.POINTER, (made and self._constructed(made, arguments),))
        if name in ("make_tuple", "tie", "make_pair", "make_optional"):
            return Type(types.OPTIONAL if name == "make_optional" else types.TUPLE, tuple(arguments))
        if name in _ARITHMETIC or name in _REAL_FUNCTIONS:
            return next((argument for argument in arguments if argument in types.NUMBERS), types.DOUBLE)
        return self._scopes.type(
            f"{written}<{','.join(template_arguments)}>" if template_arguments else written, self._scope
        )

    def _template_references(self, template_arguments: tuple[str, ...]) -> None:
        """A functor or function named in `<...>` is handed on just as one in `(...)` is."""
        for text in template_arguments:
            name = types.parse_type(text).name
            if len(name) < 3 or not name[0].isalpha() or self._system.plain_type(name):
                continue
            if named := self._scopes.type(text, self._scope):
                self._refer_to_functor(named)
            else:
                self._name(Step(StepCode.NAME, 0, name, template_arguments=types.parse_type(text).arguments))

    def _refer_to_functor(self, made: Type) -> None:
        if made.name not in _CONTAINERS:
            self._draw(Choice(self._callees.members(made.name, "operator()")), EdgeKind.REFERENCE)

    def _method_call(
        self, step: Step, receiver: Type | None, arguments: Sequence[Type | None]
    ) -> Type | None:
        name = step.name
        if receiver is None:
            return self._unknown_receiver(name, arguments)
        if receiver == types.SIMD:
            return types.INT if name == "size" else receiver
        if receiver.name in _CONTAINERS:
            return self._system.builtin_method(receiver, name)
        candidates = self._callees.members(receiver.name, name)
        if step.template_arguments:
            self._template_references(step.template_arguments)
        if candidates:
            return self._resolve(
                self._specialized(candidates, step.template_arguments),
                arguments,
                step.template_arguments,
                receiver,
            )
        if name in VENDOR_METHODS and self._conventions.library_of(receiver.name):
            self._outside(f"{receiver.name}::{name}")
        if receiver == self._system.tensor and not self._unit.symbols.has_framework():
            self._outside(f"{receiver.name}::{name}")
        elif receiver == self._system.tensor:
            self.unknown_tensor_methods.append((f"{receiver.name}::{name}", self._at))
        return self._call_object(self._callees.field(receiver, name), arguments)

    def _call_object(self, callee: Type | None, arguments: Sequence[Type | None]) -> Type | None:
        if callee is None or callee.name == types.CALLABLE:
            return callee and callee.item
        candidates = self._callees.members(callee.name, "operator()")
        return self._resolve(candidates, arguments, (), callee) if candidates else None

    def _invoke(self, step: Step) -> Type | None:
        subject = step.subject
        if self._step.traits & EdgeTrait.LAUNCH:
            # `auto kernel = &f<T>; kernel<<<...>>>(...)`
            for link in self.links.get(subject, ()) if isinstance(subject, int) else ():
                self._link(link.target, EdgeKind.LAUNCH, link.confidence)
        return self._call_object(self._type(subject), [*map(self._type, step.arguments)])

    def _construct(self, step: Step) -> Type | None:
        made = self._scopes.type(step.name, self._scope)
        self._template_references(types.parse_type(step.name).arguments)
        return made and self._constructed(made, [*map(self._type, step.arguments)])

    def _constructed(self, made: Type, arguments: Sequence[Type | None]) -> Type:
        if made.name not in _CONTAINERS and made not in types.NUMBERS and made != self._system.tensor:
            choice = self._choose(self._callees.constructors(made.name), arguments)
            self._draw(self._untied(choice, len(arguments)), EdgeKind.CALL)
            self._refer_to_functor(made)
        return made

    def _operator(self, step: Step) -> Type | None:
        sign, operands = step.name, [*map(self._type, step.arguments)]
        left = operands[0]
        if sign == "[]" and (left is None or left.name in _CONTAINERS):
            return left and left.item
        if self._system.tensor in operands or (left is not None and "::" in left.name and sign == "[]"):
            name = f"operator{sign}"
            members = self._callees.members(left.name, name) if left else ()
            if self._choose(members, operands[1:]).candidates:
                return self._resolve(members, operands[1:], (), left)
            free = self._callees.by_arguments(name, [self._system.tensor])
            self._draw(self._untied(self._choose(free, operands), len(operands)), EdgeKind.CALL)
            return None if sign == "[]" else self._system.tensor
        if types.SIMD in operands and sign != "[]":
            return types.SIMD
        if sign in _COMPARISONS:
            return types.BOOL if None not in operands else None
        if None in operands:
            return None
        return types.DOUBLE if types.DOUBLE in operands else left

    def _field(self, step: Step) -> Type | None:
        owner = self._type(step.subject)
        if owner and owner.name == types.TUPLE:
            return _member(owner, "0" if step.name == "first" else "1")
        return owner and self._callees.field(owner, step.name)

    def _pointee(self, step: Step) -> Type | None:
        pointer = self._type(step.subject)
        if pointer is None or pointer.name in _CONTAINERS:
            return pointer and pointer.item
        return self._callees.held(pointer) or pointer

    def _element(self, step: Step) -> Type | None:
        whole = self._type(step.subject)
        if step.name:
            return _member(whole, step.name)
        return whole.item if whole and whole.name in (types.LIST, types.BRACES) else None

    def _either(self, step: Step) -> Type | None:
        return next((arm for arm in map(self._type, step.arguments) if arm and arm != types.NULL), None)

    def _braces(self, step: Step) -> Type | None:
        return Type(types.BRACES, tuple(map(self._type, step.arguments[:8])))

    def _string(self, step: Step) -> Type | None:
        self._spellings[self._at] = "char*"
        return types.STRING

    def _lambda(self, step: Step) -> Type | None:
        return Type(types.CALLABLE, (self._type(step.subject),))

    def _is_elementwise(self, candidates: Sequence[Candidate], arguments: Sequence[Type | None]) -> bool:
        """Whether a call is of a function on numbers that only shares its name with the candidates."""
        return False

    def _unknown_receiver(self, name: str, arguments: Sequence[Type | None]) -> Type | None:
        return None


@cache
def _handlers(linker: Hashable) -> list[Callable[[BodyLinker, Step], Type | None]]:
    """By step code: the method that is named after it."""
    return [getattr(linker, f"_{code.name.lower()}") for code in StepCode]


def _member(whole: Type | None, position: str) -> Type | None:
    if whole is None or whole.name != types.TUPLE:
        return whole.item if whole and whole.name == types.LIST else None
    return (
        whole.arguments[int(position)]
        if position.isdigit() and int(position) < len(whole.arguments)
        else None
    )
