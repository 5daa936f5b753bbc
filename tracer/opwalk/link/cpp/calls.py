"""Follows a body's steps, inferring each value's type and drawing an edge for each call."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_file
from opwalk.link.cpp import types
from opwalk.link.cpp.callees import Callees
from opwalk.link.cpp.overloads import Candidate, Choice, choose
from opwalk.link.cpp.resolution import CallResolver
from opwalk.link.cpp.scopes import split_name
from opwalk.link.cpp.types import Type
from opwalk.link.cpp.vendors import library_of
from opwalk.link.symbols import operator_id
from opwalk.link.unit import Unit
from opwalk.read.facts import Body, Operand, Operator, Step, StepCode

_CONTAINERS = (types.LIST, types.OPTIONAL, types.POINTER, types.TUPLE, "string")
_CallRule = Callable[[Step, Type | None, Sequence[Type | None]], Type | None]
_NULLS = frozenset({"nullopt", "NULL"})
_COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!="})
_ARITHMETIC = frozenset({"max", "min", "abs", "clamp", "ceil_div"})
_REAL_FUNCTIONS = frozenset(
    {"sqrt", "pow", "log", "exp", "floor", "ceil", "infinity", "epsilon", "quiet_NaN"}
)


class BodyLinker(CallResolver):
    def __init__(self, unit: Unit, callees: Callees, scope: str, body: Body) -> None:
        super().__init__(unit, callees, scope, body)
        self.unknown_tensor_methods: list[tuple[str, int]] = []
        values, handlers = self._values, self._HANDLERS
        for at, step in enumerate(body.steps):
            self._at = at
            values[at] = handlers[step[0]](self, step)

    def _name(self, step: Step) -> Type | None:
        written = step[2]
        qualifier, name = split_name(written)
        if name in _NULLS:
            return types.NULL
        if operator := self._flat_operator(written):
            self._link(operator_id(operator.schema.qualified), "reference")
            return None
        meaning = self._callees.meaning(written, self._scope)
        if meaning.stub:
            self._link(meaning.stub, "reference")
        elif meaning.candidates:
            self._draw(choose(self._specialized(meaning.candidates, step[5]), None), "reference")
            self._template_references(step[5])
            return Type(types.CALLABLE)
        elif not meaning.is_variable and qualifier:
            enumeration = self._scopes.type(qualifier, self._scope)
            return None if name == "value" else enumeration
        elif step[5]:
            self._template_references(step[5])
        return meaning.type

    def _flat_operator(self, written: str) -> Operator | None:
        """`at::_ops::add_Tensor::call`."""
        _, found, rest = written.partition("_ops::")
        return self._unit.symbols.flat_operator(rest.partition("::")[0]) if found else None

    def _call(self, step: Step) -> Type | None:
        return self._remembered(self._function_call, step, None)

    def _method(self, step: Step) -> Type | None:
        if step[2] in terms.SCHEMA_LOOKUPS or step[2] in terms.SHADER_LOOKUPS:
            self._named_by_string(step[2], step[4])
            return self._method_call(step, self._type(step[3]), tuple(map(self._type, step[4])))
        return self._remembered(self._method_call, step, self._type(step[3]))

    def _remembered(self, work_out: _CallRule, step: Step, receiver: Type | None) -> Type | None:
        """A file makes the same few calls, with the same types, over and over."""
        at, links = self._at, self.links
        arguments = tuple(map(self._type, step[4]))
        # A method is found by its receiver, wherever the call stands.
        scope = self._scope if step[0] == StepCode.CALL or step[5] else None
        key = (step[2], step[5], scope, step[0], receiver, arguments, self.body.traits[at] & EdgeTrait.LAUNCH)
        known = self._callees.calls.get(key)
        if known is None:
            faults = len(self.unresolved) + len(self.unknown_tensor_methods)
            result = work_out(step, receiver, arguments)
            if faults == len(self.unresolved) + len(self.unknown_tensor_methods):
                self._callees.calls[key] = (links.get(at, ()), result)
            return result
        if known[0]:
            links[at] = known[0]
        return known[1]

    def _function_call(
        self, step: Step, receiver: Type | None, arguments: Sequence[Type | None]
    ) -> Type | None:
        written, template_arguments = step[2], step[5]
        qualifier, name = split_name(written)
        if template_arguments:
            self._template_references(template_arguments)
        if qualifier == "std" or (
            qualifier == "c10" and name in ("irange", "make_optional", "make_intrusive")
        ):
            return self._standard_call(written, name, arguments, template_arguments)
        if operator := self._flat_operator(written):
            self._link(operator_id(operator.schema.qualified))
            return self._callees.signatures.result(operator)
        if qualifier and template_arguments and (holder := self._container(qualifier, template_arguments)):
            return holder
        meaning = self._callees.meaning(written, self._scope)
        if (
            name == "apply"
            and qualifier
            and (forward := self._callees.meaning(f"{qualifier}::forward", self._scope).candidates)
        ):
            # A custom autograd Function: `apply` adds the context and runs `forward`.
            return self._resolve(forward, [None, *arguments])
        if meaning.stub:
            self._link(meaning.stub)
            return None
        if meaning.is_variable:
            return self._call_object(meaning.type, arguments)
        candidates = meaning.candidates
        if qualifier is None and not self._are_members(candidates):
            candidates = tuple(dict.fromkeys(candidates + self._callees.by_arguments(name, arguments)))
        if qualifier is None and self._is_elementwise(candidates, arguments):
            return types.SIMD if types.SIMD in arguments else None
        if qualifier and not candidates and self._scopes.type(qualifier, self._scope) == types.SIMD:
            return types.INT if name == "size" else types.SIMD
        constructed = written + (f"<{','.join(template_arguments)}>" if template_arguments else "")
        may_be_type = name[0].isupper() if candidates else not library_of(written, declared=False)
        if may_be_type and (made := self._scopes.type(constructed, self._scope)):
            return self._constructed(made, arguments)
        if not candidates:
            self._outside(written)
            return None
        return self._resolve(self._specialized(candidates, template_arguments), arguments, template_arguments)

    def _container(self, qualifier: str, template_arguments: tuple[str, ...]) -> Type | None:
        """What a static maker such as `MaybeOwned<Tensor>::borrowed` returns."""
        return types.template_type(split_name(qualifier)[1], tuple(map(self._type, template_arguments)))

    def _is_elementwise(self, candidates: Sequence[Candidate], arguments: Sequence[Type | None]) -> bool:
        """Inside a kernel, `maximum(a, b)` is not the operator unless something shows a tensor."""
        if not device_of_file(self._unit.path) or not any(map(self._is_operators, candidates)):
            return False
        if any(types.innermost_name(argument).startswith("Tensor") for argument in arguments):
            return False
        chosen = choose(candidates, arguments).candidates
        return all(types.TENSOR in candidate.parameters for candidate in chosen)

    def _is_operators(self, candidate: Candidate) -> bool:
        """Whether it is an operator, or the function of an operator's name that implements it."""
        symbol = candidate.symbol
        if isinstance(symbol, Operator):
            return True
        return symbol.scope == terms.NATIVE_SCOPE and bool(
            self._unit.symbols.overloads(terms.OPERATOR_NAMESPACE, symbol.name)
        )

    def _are_members(self, candidates: Sequence[Candidate]) -> bool:
        symbol = candidates[0].symbol if candidates else None
        if isinstance(symbol, Operator):
            return self._scope == terms.TENSOR
        return symbol is not None and self._scopes.declaration(symbol.scope) is not None

    def _standard_call(
        self, written: str, name: str, arguments: Sequence[Type | None], template_arguments: tuple[str, ...]
    ) -> Type | None:
        first = arguments[0] if arguments else None
        if name == "get" and template_arguments:
            return _member(first, template_arguments[0])
        if name in ("make_unique", "make_shared", "make_intrusive") and template_arguments:
            made = self._scopes.type(template_arguments[0], self._scope)
            return Type(types.POINTER, (made and self._constructed(made, arguments),))
        if name in ("make_tuple", "tie", "make_pair", "make_optional"):
            return Type(types.OPTIONAL if name == "make_optional" else types.TUPLE, tuple(arguments))
        if name in _ARITHMETIC or name in _REAL_FUNCTIONS:
            return next((argument for argument in arguments if argument in types.NUMBERS), types.DOUBLE)
        if name == "irange":
            return Type(types.LIST, (types.INT,))
        return self._scopes.type(
            f"{written}<{','.join(template_arguments)}>" if template_arguments else written, self._scope
        )

    def _template_references(self, template_arguments: tuple[str, ...]) -> None:
        """A functor or function named in `<...>` is handed on just as one in `(...)` is."""
        for text in template_arguments:
            name = types.parse_type(text).name
            if len(name) < 3 or not name[0].isalpha() or types.plain_type(name):
                continue
            if named := self._scopes.type(text, self._scope):
                self._refer_to_functor(named)
            else:
                self._name((StepCode.NAME, 0, name, None, (), types.parse_type(text).arguments, ()))

    def _refer_to_functor(self, made: Type) -> None:
        if made.name not in _CONTAINERS:
            self._draw(Choice(self._callees.members(made.name, "operator()")), "reference")

    def _method_call(
        self, step: Step, receiver: Type | None, arguments: Sequence[Type | None]
    ) -> Type | None:
        name = step[2]
        if receiver is None:
            return self._unknown_receiver(name, arguments)
        if receiver == types.SIMD:
            return types.INT if name == "size" else receiver
        if receiver.name in _CONTAINERS:
            return types.builtin_method(receiver, name)
        candidates = self._callees.members(receiver.name, name)
        if step[5]:
            self._template_references(step[5])
        if candidates:
            return self._resolve(self._specialized(candidates, step[5]), arguments, step[5], receiver)
        if name in terms.VENDOR_METHODS and library_of(receiver.name, declared=False):
            self._outside(f"{receiver.name}::{name}")
        if receiver == types.TENSOR and not self._unit.symbols.has_framework():
            self._outside(f"{terms.TENSOR}::{name}")
        elif receiver == types.TENSOR and not name.startswith("sym_"):  # the generator rewrites those
            self.unknown_tensor_methods.append((f"{terms.TENSOR}::{name}", self._at))
        return self._call_object(self._callees.field(receiver.name, name), arguments)

    def _unknown_receiver(self, name: str, arguments: Sequence[Type | None]) -> Type | None:
        """A method that only Tensor has gives the receiver away."""
        candidates = self._callees.members(terms.TENSOR, name)
        if name in terms.CONTAINER_METHODS or not any(isinstance(c.symbol, Operator) for c in candidates):
            return types.INT if name in ("size", "dim", "numel") else None
        choice = choose(candidates, arguments)
        if not choice.candidates or not self._callees.only_tensor_has(name):
            return None
        self._draw(
            choice._replace(confidence="inferred" if choice.confidence == "exact" else choice.confidence),
            "call",
        )
        return self._result(choice.candidates[0].symbol, arguments, (), None)

    def _named_by_string(self, method: str, operands: Sequence[Operand]) -> None:
        steps = self.body.steps
        if operands and isinstance(first := operands[0], int) and steps[first][0] == StepCode.BRACES:
            operands = steps[first][4]
        texts = [steps[at][2] for at in operands if isinstance(at, int) and steps[at][0] == StepCode.STRING]
        if not texts or len(texts) < len(operands):
            return
        self.body.traits[self._at] = self.body.traits[self._at] & ~EdgeTrait.ARGUMENT | EdgeTrait.RESULT
        if method in terms.SHADER_LOOKUPS:
            self._link(self._unit.leaf("external", texts[0], "Metal shader"), "launch")
        elif self._unit.symbols.operator(qualified := ".".join(filter(None, texts))):
            self._link(operator_id(qualified))
        else:
            self._link(self._unit.leaf("unresolved", qualified))

    def _call_object(self, callee: Type | None, arguments: Sequence[Type | None]) -> Type | None:
        if callee is None or callee.name == types.CALLABLE:
            return callee and callee.item
        candidates = self._callees.members(callee.name, "operator()")
        return self._resolve(candidates, arguments, (), callee) if candidates else None

    def _invoke(self, step: Step) -> Type | None:
        subject = step[3]
        if self.body.traits[self._at] & EdgeTrait.LAUNCH:
            # `auto kernel = &f<T>; kernel<<<...>>>(...)`
            for link in self.links.get(subject, ()) if isinstance(subject, int) else ():
                self._link(link.target, "launch", link.confidence)
        return self._call_object(self._type(subject), [*map(self._type, step[4])])

    def _construct(self, step: Step) -> Type | None:
        made = self._scopes.type(step[2], self._scope)
        self._template_references(types.parse_type(step[2]).arguments)
        return made and self._constructed(made, [*map(self._type, step[4])])

    def _constructed(self, made: Type, arguments: Sequence[Type | None]) -> Type:
        if made.name not in _CONTAINERS and made not in types.NUMBERS and made != types.TENSOR:
            self._draw(choose(self._callees.constructors(made.name), arguments), "call")
            self._refer_to_functor(made)
        return made

    def _operator(self, step: Step) -> Type | None:
        sign, operands = step[2], [*map(self._type, step[4])]
        left = operands[0]
        if sign == "[]" and (left is None or left.name in _CONTAINERS):
            return left and left.item
        if types.TENSOR in operands or (left is not None and "::" in left.name and sign == "[]"):
            name = f"operator{sign}"
            members = self._callees.members(left.name, name) if left else ()
            if choose(members, operands[1:]).candidates:
                return self._resolve(members, operands[1:], (), left)
            free = self._callees.by_arguments(name, [types.TENSOR])
            self._draw(choose(free, operands), "call")
            return None if sign == "[]" else types.TENSOR
        if types.SIMD in operands and sign != "[]":
            return types.SIMD
        if sign in _COMPARISONS:
            return types.BOOL if None not in operands else None
        if None in operands:
            return None
        return types.DOUBLE if types.DOUBLE in operands else left

    def _field(self, step: Step) -> Type | None:
        owner = self._type(step[3])
        if owner and owner.name == types.TUPLE:
            return _member(owner, "0" if step[2] == "first" else "1")
        return owner and self._callees.field(owner.name, step[2])

    def _pointee(self, step: Step) -> Type | None:
        pointer = self._type(step[3])
        return pointer.item if pointer and pointer.name in _CONTAINERS else pointer

    def _element(self, step: Step) -> Type | None:
        whole = self._type(step[3])
        if step[2]:
            return _member(whole, step[2])
        return whole.item if whole and whole.name in (types.LIST, types.BRACES) else None

    def _either(self, step: Step) -> Type | None:
        return next((arm for arm in map(self._type, step[4]) if arm and arm != types.NULL), None)

    _HANDLERS: ClassVar[dict[int, Callable[["BodyLinker", Step], Type | None]]] = {
        StepCode.NAME: _name,
        StepCode.CALL: _call,
        StepCode.METHOD: _method,
        StepCode.FIELD: _field,
        StepCode.INVOKE: _invoke,
        StepCode.CONSTRUCT: _construct,
        StepCode.OPERATOR: _operator,
        StepCode.POINTEE: _pointee,
        StepCode.ELEMENT: _element,
        StepCode.BRACES: lambda self, step: Type(types.BRACES, tuple(map(self._type, step[4][:8]))),
        StepCode.STRING: lambda self, step: types.STRING,
        StepCode.EITHER: _either,
        StepCode.LAMBDA: lambda self, step: Type(types.CALLABLE, (self._type(step[3]),)),
    }


def _member(whole: Type | None, position: str) -> Type | None:
    if whole is None or whole.name != types.TUPLE:
        return whole.item if whole and whole.name == types.LIST else None
    return (
        whole.arguments[int(position)]
        if position.isdigit() and int(position) < len(whole.arguments)
        else None
    )
