"""From an operator or a stub to the kernel that these arguments reach."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from opwalk.base import limits
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, cited
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.python.foreign import enter_either, for_python
from opwalk.evaluate.rules import Machine, Primitive, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, Unknown, Value, is_known
from opwalk.evaluate.visits import RaisedError, Visit
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS, IMPLICIT, device_of_key
from opwalk.frameworks.pytorch.evaluate import autograd, meta, modes, wrappers
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.absent import call_view
from opwalk.frameworks.pytorch.evaluate.arguments import default_of
from opwalk.frameworks.pytorch.evaluate.autocast import autocast
from opwalk.frameworks.pytorch.evaluate.habits import Habits
from opwalk.frameworks.pytorch.evaluate.keys import backend_keys, settle_key
from opwalk.frameworks.pytorch.evaluate.tensors import device_named, plain
from opwalk.frameworks.pytorch.evaluate.views import VIEWS
from opwalk.frameworks.pytorch.evaluate.vmap import mark_batched, vmap
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.query.branches import is_loader
from opwalk.frameworks.pytorch.query.dispatcher import serving
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.frameworks.pytorch.read.schema_types import cpp_type
from opwalk.link.symbols import operator_id


class Dispatcher(Machine):
    is_below_autograd = False
    _open_operators = 0

    def is_grad_enabled(self) -> bool:
        """The operands were made before the mode was entered."""
        is_off = self.is_tracing and not self.modes.isdisjoint((modes.NO_GRAD, modes.INFERENCE))
        return not is_off and bool(self.assume("grad_enabled"))

    @cached_property
    def habits(self) -> Habits:
        if self.store.package != terms.ENGINE.package:
            return Habits()
        from opwalk.frameworks.pytorch.evaluate.engine import EngineHabits

        return EngineHabits()

    def call_operator(self, frame: Frame, name: str, *values: Value) -> Value:
        """For a primitive. Arguments that are left out take their defaults."""
        operator = torch_symbols(self.store.symbols).operator(f"{terms.OPERATOR_NAMESPACE}::{name}")
        if operator is None:
            return self.apply(partial(call_view, name.partition(".")[0]), Use(self, frame), *values)
        rest = (operator.schema.arguments or ())[len(values) :]
        return self.dispatch(
            frame, operator, [*values, *(default_of(Use(self, frame), each) for each in rest)]
        )

    def native_frame(self, frame: Frame) -> Frame:
        """Where the schema's own types and constants are looked up."""
        headers = self.store.symbols.headers("TensorBody.h") or self.store.symbols.headers("TensorBase.h")
        return Frame(self.cpp, frame.visit, self.cpp.library.home(headers[0].path if headers else "", "at"))

    def as_tensor(self, value: Value) -> v.Tensor:
        value = plain(value)
        if type(value) is v.Tensor or value is None:
            return value or v.undefined()
        made = v.Tensor(v.Description(*[Unknown(getattr(value, "why", ""))] * len(v.Description._fields)))
        if not (self.has_plain_arguments and getattr(value, "why", "").isidentifier()):
            return made
        return made.but(
            layout=v.STRIDED, device=device_named(self.device).type, is_conj=False, is_wrapped=False
        )

    def call_node(self, frame: Frame, node: Node, values: Sequence[Value] | None) -> Value:
        if node.kind == NodeKind.STUB:
            return self.call_stub(frame, node, [*map(Cell, values or [device_named(self.device).type])])
        operator = (
            torch_symbols(self.store.symbols).operator(node.qualified)
            if node.kind == NodeKind.OPERATOR
            else None
        )
        if operator is None or (arguments := operator.schema.arguments) is None:
            return NotImplemented
        use = Use(self, frame)
        given = [default_of(use, a) if a.default and values is None else Unknown(a.name) for a in arguments]
        return self.dispatch(frame, operator, given)

    def served_by(self, node: Node) -> list[Edge]:
        return self.kernels(node, DEVICE_KEYS[self.device])

    def want_gradients(self, operands: Sequence[Value]) -> None:
        autograd.want_gradients(self, operands)

    def makers(self, value: Value) -> list[Visit] | None:
        return autograd.makers(value)

    def sums_up(self, visit: Visit) -> bool:
        return autograd.sum_up_engine(self.store, visit)

    def dispatch(
        self, frame: Frame, operator: Operator, values: Sequence[Value], key: str | None = None
    ) -> Value:
        schema, native = operator.schema, self.native_frame(frame)
        given = zip(schema.arguments or (), values, strict=True)
        values = [self._as_declared(value, argument.type, native) for argument, value in given]
        visit = frame.record(self.store.node(operator_id(schema.qualified)))
        visit.arguments = tuple(values)
        use = Use(self, self.frame_of(visit, native))
        for mode in (vmap, autocast) if self.modes and not key else ():
            if (result := mode(use, operator, values)) is not NotImplemented:
                visit.result = result
                return result
        has_options = schema.options_position is not None
        keys = [key] if key else backend_keys(values, self.device, has_options=has_options)
        view = VIEWS.get(schema.name) if operator.native and not schema.is_out else None
        with autograd.around(use, operator, values, keys[0], is_primitive=bool(view)) as mark_results:
            result = self._run_kernel(use.frame, operator, values, keys, view)
        written = [
            value
            for argument, value in zip(schema.arguments or (), values, strict=True)
            if argument.is_mutable and type(value) is v.Tensor
        ]
        visit.result = self._as_returned(operator, result, written, native)
        if not view:
            for tensor in written:
                self.forget_elements(tensor)
            meta.complete(use, operator, values, visit.result)
            if has_options and type(visit.result) is v.Tensor:
                self._as_asked(visit.result, *map(plain, values[schema.options_position :][:3]))
        mark_results(visit.result)
        if not (self.is_tracing or self.depth):
            mark_batched(use, visit.result)
        return visit.result

    def _as_declared(self, value: Value, declared: str, native: Frame) -> Value:
        return self.cpp.converted(value, self.cpp.type_of(cpp_type(declared), native), native)

    def _run_kernel(
        self,
        frame: Frame,
        operator: Operator,
        values: Sequence[Value],
        keys: list[str],
        view: Primitive | None,
    ) -> Value:
        """A view's result comes from its primitive, though its source may be followed for the route."""
        visit, name, result = frame.visit, operator.schema.name, UNKNOWN
        is_read = view is None or self.habits.reads_view(name)
        if is_read or (self.is_tracing and self._follows_view(visit.node, name, keys[0])):
            self.progress += 1
            result = self._followed(frame, operator, values, keys[0])
            for kernel in visit.calls if len(keys) > 1 else ():
                kernel.is_certain = False
        visit.is_incidental = view is not None
        return self._viewed(frame, view, operator, values, keys[0]) if view and not is_read else result

    def _follows_view(self, operator: Node, name: str, key: str) -> bool:
        is_wanted = self.follows_views or self.habits.follows_view(name)
        return is_wanted or (self.is_backward and self.is_composite(operator, key))

    def is_composite(self, operator: Node, key: str) -> bool:
        return any(edge.key == IMPLICIT for edge in self.kernels(operator, key))

    def _as_returned(
        self, operator: Operator, result: Value, written: list[v.Tensor], native: Frame
    ) -> Value:
        """A result that the schema marks as written is the argument itself, whatever the kernel gave."""
        returns, arguments = operator.schema.returns, iter(written)
        if len(returns) == 1:
            result = (result,)
        elif type(result) is not tuple or len(result) != len(returns):
            result = (UNKNOWN,) * len(returns)
        parts = tuple(
            (declared.is_mutable and next(arguments, None)) or self._as_declared(value, declared.type, native)
            for declared, value in zip(returns, result, strict=True)
        )
        return parts[0] if len(parts) == 1 else parts or None

    def _followed(self, frame: Frame, operator: Operator, values: Sequence[Value], key: str) -> Value:
        """Deep among operators that only may run, one on tensors of unknown shape is just named."""
        is_open = any(each.truth is None for each in frame.visit.under)
        if (
            is_open
            and self._open_operators
            and not any(is_known(t.value.shape) for t in wrappers.tensors_in(values))
        ):
            return UNKNOWN
        self._open_operators += is_open
        try:
            with self.uncharged():
                return self._served(frame, operator, values, key)
        finally:
            self._open_operators -= is_open

    def _as_asked(self, made: v.Tensor, dtype: Value, layout: Value, device: Value) -> None:
        """Where a factory's source does not tell, its options do."""
        asked = {
            "dtype": dtype,
            "layout": layout,
            "device": device.type if type(device) is v.Device else None,
        }
        known = made.value
        told = {part: value for part, value in asked.items() if value is not None}
        self.set(made, known._replace(**{p: told[p] for p in told if not is_known(getattr(known, p))}))

    def _viewed(
        self, frame: Frame, primitive: Primitive, operator: Operator, values: Sequence[Value], key: str
    ) -> Value:
        arguments = zip(operator.schema.arguments or (), values, strict=True)
        if key.startswith("Sparse") and not self.kernels(frame.visit.node, key):
            self._served(frame, operator, values, key)  # most views are for strided tensors only
        try:
            return self.apply(primitive, Use(self, frame), **{a.name: plain(each) for a, each in arguments})
        except RaisedError:
            if not frame.visit.calls:
                self._served(frame, operator, values, key)  # its source has the words and the line
            raise

    def forget_elements(self, tensor: v.Tensor) -> None:
        """It may have been written, and so may its views."""
        if type(memory := tensor.value.memory) is Cell and memory.value is False:
            self.set(memory, True)

    def frame_of(self, visit: Visit, outer: Frame) -> Frame:
        """For a node with no body of its own."""
        frame = Frame(self.cpp, visit, outer.home)
        frame.site = cited(visit.node)
        return frame

    def dispatched(self, frame: Frame, edge: Edge) -> Frame:
        """Records the hop from an operator to a kernel, and gives the kernel's frame."""
        frame.site = cited(edge)
        return self.frame_of(frame.record(self.store.node(edge.target), EdgeKind.DISPATCH, edge.key), frame)

    def kernels(self, node: Node, key: str) -> list[Edge]:
        edges = [edge for edge in serving(self.store.out_edges(node.id), key) if self._is_built(edge)]
        return [edge for edge in edges if not is_loader(self.store, edge)] or edges

    def _is_built(self, edge: Edge) -> bool:
        library = self.cpp.library
        is_registered = not (edge.clauses and edge.file and edge.line) or library.file(
            edge.file
        ).built.is_built(edge.line)
        return bool(is_registered and library.is_built(self.store.node(edge.target)))

    def _served(self, frame: Frame, operator: Operator, values: Sequence[Value], key: str) -> Value:
        edges = self.kernels(frame.visit.node, key)
        if not edges:
            if not all(is_known(each.value.layout) for each in wrappers.tensors_in(values)):
                frame.visit.cut = "its kernel depends on a layout that is unknown"
                return UNKNOWN
            if (
                device_of_key(key) not in ("cpu", "cuda")  # the rest have a fallback, or live in another tree
                or not settle_key(operator, values, are_plain=self.has_plain_arguments)
                or operator.manual_registration
                or self.store.sources[0].layout.compiled
                or not operator.native
            ):
                frame.visit.end_without_kernel(key)
                return UNKNOWN
            raise self.fail(
                frame, [f"Could not run '{operator.qualified}' with arguments from the '{key}' backend."]
            )
        edge, kernel = edges[0], self.store.node(edges[0].target)
        frame.site = cited(edge)
        if self.habits.checks_devices:
            is_structured = bool(kernel.traits & NodeTrait.TWO_STEP)
            wrappers.check_devices(Use(self, frame), operator, values, edge.key or "", is_structured)
        if (result := self._generated_kernel(frame, operator, edge, values)) is not NotImplemented:
            return result
        visit = frame.record(kernel, EdgeKind.DISPATCH, edge.key)
        if kernel.kind == NodeKind.PYTHON and not self.store.sources[kernel.tree].layout.marker:
            given = list(zip(operator.schema.arguments or (), map(_from_schema, values), strict=True))
            keywords = {each.name: value for each, value in given if each.keyword_only}
            return self.python.enter(
                visit, [value for each, value in given if not each.keyword_only], keywords
            )
        if kernel.kind == NodeKind.PYTHON:
            # Its decorators do much of the work, so neither its arguments nor its result are known.
            with self.allowing(visit, limits.KERNEL_STEPS):
                self.fork(frame, None, lambda: self.following.run(visit), lambda: None)
            return UNKNOWN
        return self.cpp.enter(visit, [*map(Cell, values)])

    @abstractmethod
    def _generated_kernel(
        self, frame: Frame, operator: Operator, edge: Edge, values: Sequence[Value]
    ) -> Value:
        """`NotImplemented` for one that is written by hand."""

    def call_untyped(
        self, frame: Frame, operator: Operator, values: list[Value], keywords: dict[str, Value]
    ) -> Value:
        """An operator whose schema PyTorch would work out from its kernel."""
        visit = frame.record(self.store.node(operator_id(operator.qualified)))
        visit.arguments = (*values, *keywords.values())
        has_tensor = any(True for _ in wrappers.tensors_in(visit.arguments))
        key = (
            backend_keys(visit.arguments, self.device, has_options=False)[0]
            if has_tensor
            else DEVICE_KEYS[self.device]
        )
        edges = self.kernels(visit.node, key)
        if not edges:
            visit.end_without_kernel(key)
            return UNKNOWN
        kernel = self.dispatched(self.frame_of(visit, self.native_frame(frame)), edges[0]).visit
        visit.result = enter_either(self, kernel, values, keywords)
        return visit.result

    def call_stub(self, frame: Frame, stub: Node, arguments: Sequence[Any]) -> Value:
        visit, device = frame.record(stub), plain(arguments[0].value) if arguments else UNKNOWN
        key = getattr(device, "name", DEVICE_KEYS[self.device])
        for edge in self.kernels(stub, key)[:1]:
            inner = self.frame_of(visit, frame)
            inner.site = cited(edge)
            kernel = inner.record(self.store.node(edge.target), EdgeKind.DISPATCH, key)
            kernel.is_certain = is_known(device) or self.device == "cpu"
            if kernel.node.generated:
                return None
            with self.allowing(kernel, limits.KERNEL_STEPS):
                visit.result = self.cpp.enter(kernel, arguments[1:])
            if kernel.cut:
                self.cpp.unfollowed(arguments)
            else:
                self.progress += 1  # a loop around one that is cut short is not worth counting
            return visit.result
        self.cpp.unfollowed(arguments)
        visit.end_without_kernel(key)
        return UNKNOWN


def _from_schema(value: Value) -> Value:
    return value.value if type(value) is v.Scalar else for_python(value)
