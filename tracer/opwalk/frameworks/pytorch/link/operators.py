"""Operator nodes, and the dispatch edges that the code generator would register for them."""

from opwalk.base.model import Confidence, EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, EXPLICIT, IMPLICIT, IMPLICIT_NESTED, NON_FUNCTIONAL
from opwalk.frameworks.pytorch.link.generated import TorchSignatures
from opwalk.frameworks.pytorch.link.kernels import (
    UFUNC_KEYS,
    definitions,
    structured_kernels,
    structured_source,
    wrapper_id,
)
from opwalk.frameworks.pytorch.link.table import Missing, TorchUnit
from opwalk.frameworks.pytorch.read.facts import CUSTOM_OP, Operator
from opwalk.frameworks.pytorch.read.schema import Schema
from opwalk.link.symbols import FunctionSymbol, node_id, operator_id, stub_id
from opwalk.link.unit import Gap

_WRAPPER_SCOPES = {"Autograd": "torch::autograd::VariableType", "ADInplaceOrView": "torch::ADInplaceOrView"}
_CUSTOM_OP_KERNELS = {"Autograd": "autograd_impl", "Meta": "fake_impl"}


def link_operators(unit: TorchUnit, signatures: TorchSignatures) -> None:
    # A structured operator's meta function is named after its functional variant.
    functional = {
        operator.structured_delegate: operator.schema
        for operator in reversed(unit.facts.operators)
        if operator.structured_delegate and not operator.schema.is_inplace
    }
    for operator in unit.facts.operators:
        schema = operator.schema
        unit.define(
            operator_id(schema.qualified),
            NodeKind.OPERATOR,
            schema.qualified,
            schema.qualified,
            (operator.line, operator.end_line),
            generated=operator.generated_from is not None,
            signature=schema.text,
            condition=operator.condition,
            traits=_traits(operator),
        )
        if operator.native and not operator.manual_registration:
            _NativeOperator(unit, signatures, operator, functional).link()
        if CUSTOM_OP in operator.tags:
            _link_stand_ins(unit, operator)


def _link_stand_ins(unit: TorchUnit, operator: Operator) -> None:
    """`custom_op` registers these whether or not it is ever given a formula or a fake."""
    qualified, line = operator.schema.qualified, operator.line
    for key, name in _CUSTOM_OP_KERNELS.items():
        kernel = unit.define(
            wrapper_id(operator, key),
            NodeKind.FUNCTION,
            name,
            name,
            (line, line),
            generated=True,
            plumbing=True,
        )
        unit.connect(
            operator_id(qualified), kernel, EdgeKind.DISPATCH, line, key=key, traits=EdgeTrait.STAND_IN
        )


def _traits(operator: Operator) -> int:
    schema = operator.schema
    returns_tensor = any("Tensor" in result.type for result in schema.returns)
    is_view = schema.is_view or "inplace_view" in operator.tags
    takes_data = any(
        "Tensor" in a.type and a.name != "self" and not a.is_output for a in schema.arguments or ()
    )
    return (
        NodeTrait.VIEW * is_view
        | NodeTrait.FACTORY * (schema.options_position is not None and not takes_data)
        | NodeTrait.OUT_VARIANT * schema.is_out
        | NodeTrait.RETURNS_TENSOR * returns_tensor
        | NodeTrait.QUERY * (bool(schema.returns) and not returns_tensor)
    )


class _NativeOperator:
    def __init__(
        self, unit: TorchUnit, signatures: TorchSignatures, operator: Operator, functional: dict[str, Schema]
    ) -> None:
        self._unit = unit
        self._symbols = unit.symbols
        self._signatures = signatures
        self._operator = operator
        self._schema = operator.schema
        self._functional = functional
        self._id = operator_id(operator.schema.qualified)

    def link(self) -> None:
        operator = self._operator
        source = structured_source(self._symbols, operator)
        if operator.structured_delegate and not source:
            self._unit.gaps.append(
                Gap(Missing.DELEGATE, operator.structured_delegate, operator.line, self._schema.qualified)
            )
        structured = structured_kernels(source) if source else {}
        for key, kernel, line in operator.dispatch:
            if key not in structured:
                self._plain(key, kernel, line)
        if source:
            self._structured(source, structured)
        if operator.generated_from:
            name = self._schema.flat_name if self._schema.is_out else self._schema.name
            self._forwarding(EXPLICIT, name, operator.generated_from, operator.line)
        if not source:
            self._inplace_meta()
        self._plumbing()

    def _generated(
        self, identifier: str, scope: str, name: str, line: int, *, plumbing: bool = False, traits: int = 0
    ) -> str:
        qualified, lines = f"{scope}::{name}", (line, line)
        return self._unit.define(
            identifier,
            NodeKind.FUNCTION,
            name,
            qualified,
            lines,
            generated=True,
            plumbing=plumbing,
            traits=traits,
        )

    def _plain(self, key: str, kernel: str, line: int) -> None:
        found = self._signatures.plain_kernels(self._operator, kernel)
        if not found and "view_copy" in self._operator.tags:
            view = self._schema._replace(name=self._schema.name.removesuffix("_copy"))
            self._forwarding(key, kernel, view.qualified, line)
            return
        for target in self._targets(found, Missing.KERNEL, kernel, line, key):
            self._unit.connect(self._id, target, EdgeKind.DISPATCH, line, key=key)

    def _targets(
        self, found: list[FunctionSymbol], kind: Missing, name: str, line: int, key: str | None
    ) -> list[str]:
        if found:
            return [symbol.id for symbol in found if symbol.id]
        if self._unit.layout.compiled:
            return [] if kind == Missing.STRUCTURED_META else [self._compiled(name)]
        gap = Gap(kind, name, line, self._schema.qualified, key)
        if kind == Missing.KERNEL or self._operator.structured:
            self._unit.gaps += [] if gap in self._unit.gaps[-8:] else [gap]
        return [self._unit.leaf(NodeKind.UNRESOLVED, name)]

    def _compiled(self, name: str) -> str:
        """A kernel that a wheel holds only as machine code."""
        qualified = f"{terms.NATIVE_SCOPE}::{name}"
        node = Node(
            node_id("compiled", qualified), NodeKind.FUNCTION, name, qualified, traits=NodeTrait.COMPILED
        )
        self._unit.nodes[node.id] = node
        return node.id

    def _forwarding(self, key: str, name: str, other: str, line: int) -> None:
        """A generated kernel that calls another operator, and copies its input or result."""
        kernel = self._generated(wrapper_id(self._operator, key), terms.NATIVE_SCOPE, name, line)
        self._unit.connect(self._id, kernel, EdgeKind.DISPATCH, line, key=key)
        if self._symbols.operator(other):
            self._unit.connect(kernel, operator_id(other), EdgeKind.CALL, line, traits=EdgeTrait.RESULT)
        copier = f"{self._schema.namespace}::{'copy_' if self._schema.is_out else 'clone'}"
        if self._symbols.operator(copier):
            self._unit.connect(kernel, operator_id(copier), EdgeKind.CALL, line, traits=EdgeTrait.WRITES)

    def _structured(self, source: Operator, kernels: dict[str, str | None]) -> None:
        operator, unit = self._operator, self._unit
        lines = {key: line for key, _, line in operator.dispatch}
        meta_name = self._functional.get(source.schema.local_name, source.schema).flat_name
        meta = definitions(self._symbols, f"{terms.META_SCOPE}::structured_{meta_name}", "meta")
        metas = self._targets(meta, Missing.STRUCTURED_META, meta_name, operator.line, None)
        shape_only = ["Meta", *([] if operator.structured else [NON_FUNCTIONAL])]
        for key in (*kernels, *(key for key in shape_only if key not in lines)):
            line = lines.get(key, operator.line)
            name = f"wrapper_{key}_{self._schema.flat_name}"
            wrapper = self._generated(
                wrapper_id(operator, key), "at", name, line, plumbing=True, traits=NodeTrait.TWO_STEP
            )
            unit.connect(self._id, wrapper, EdgeKind.DISPATCH, line, key=key)
            for target in metas:
                unit.connect(wrapper, target, EdgeKind.CALL, line, traits=EdgeTrait.STATEMENT)
            for target in self._implementations(source, key, kernels, line):
                unit.connect(
                    wrapper, target, EdgeKind.CALL, line, traits=EdgeTrait.STATEMENT | EdgeTrait.RESULT
                )

    def _implementations(
        self, source: Operator, key: str, kernels: dict[str, str | None], line: int
    ) -> list[str]:
        if key not in kernels:
            return [operator_id(source.schema.qualified)] if key == NON_FUNCTIONAL else []
        if kernel := kernels[key]:
            found = definitions(self._symbols, f"{terms.NATIVE_SCOPE}::structured_{kernel}", "impl")
            return self._targets(found, Missing.STRUCTURED_IMPL, kernel, line, key)
        if self._operator.ufunc and key == UFUNC_KEYS[0]:
            self._ufunc(*self._operator.ufunc)
        return [node_id("ufunc", source.schema.qualified, key)]

    def _ufunc(self, loop: str, line: int) -> None:
        """The generator writes both devices' kernels around one inner loop, and registers them on a stub."""
        unit, name, scope = self._unit, self._schema.name, terms.NATIVE_SCOPE
        stub = stub_id(scope, f"{name}_stub")
        if not self._symbols.stubs(f"{name}_stub"):
            unit.define(
                stub, NodeKind.STUB, f"{name}_stub", f"{scope}::{name}_stub", (line, line), generated=True
            )
        for key in UFUNC_KEYS:
            identifier = node_id("ufunc", self._schema.qualified, key)
            qualified = f"{scope}::structured_ufunc_{name}_{key}::impl"
            impl = unit.define(
                identifier, NodeKind.FUNCTION, f"ufunc_{name}_{key}", qualified, (line, line), generated=True
            )
            kernel = self._generated(node_id(identifier, "kernel"), scope, f"{name}_kernel", line)
            unit.connect(
                impl, stub if key == "CPU" else kernel, EdgeKind.CALL, line, traits=EdgeTrait.STATEMENT
            )
            unit.connect(stub, kernel, EdgeKind.DISPATCH, line, key=key)
            for symbol in definitions(self._symbols, f"{scope}::ufunc", loop):
                unit.connect(
                    kernel,
                    symbol.id or "",
                    EdgeKind.CALL,
                    line,
                    confidence=Confidence.INFERRED,
                    traits=EdgeTrait.RESULT,
                )

    def _inplace_meta(self) -> None:
        """An in-place operator with no other way to run on meta tensors gets a kernel that returns `self`."""
        operator, schema = self._operator, self._schema
        is_served = any(key in ("Meta", *ALIAS_KEYS, IMPLICIT_NESTED) for key, _, _ in operator.dispatch)
        is_wanted = schema.is_inplace and schema.name.endswith("_") and len(schema.returns) == 1
        if is_wanted and not is_served:
            name = f"wrapper_Meta_{schema.flat_name}"
            kernel = self._generated(wrapper_id(operator, "Meta"), "at", name, operator.line)
            self._unit.connect(self._id, kernel, EdgeKind.DISPATCH, operator.line, key="Meta")

    def _plumbing(self) -> None:
        """Generated kernels that do their bit and dispatch again."""
        operator, schema = self._operator, self._schema
        # The generator treats a variant as it does the operator that asked for it.
        base = self._symbols.operator(operator.generated_from) if operator.generated_from else None
        keys = {key for key, _, _ in (base or operator).dispatch}
        is_composite = (
            bool(keys) and keys <= {IMPLICIT, IMPLICIT_NESTED} and not (base or operator).structured_delegate
        )
        writes = (schema.is_inplace or schema.is_out) and bool(schema.returns)
        is_factory = not schema.name.endswith("_like") and not schema.name.startswith("new_")
        wanted = {
            "Autograd": not is_composite,
            "ADInplaceOrView": not is_composite and (writes or schema.is_view),
            "BackendSelect": is_factory and schema.options_position is not None,
        }
        by_hand = self._symbols.registered_keys(schema.qualified)
        for key, is_wanted in wanted.items():
            if is_wanted and key not in by_hand:
                scope = _WRAPPER_SCOPES.get(key, "at")
                kernel = self._generated(
                    wrapper_id(operator, key), scope, schema.flat_name, operator.line, plumbing=True
                )
                self._unit.connect(self._id, kernel, EdgeKind.DISPATCH, operator.line, key=key)
