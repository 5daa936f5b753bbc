"""Edges for what PyTorch's Python registers, and for autograd Functions."""

from opwalk.base.guards import Clauses, guard_text
from opwalk.base.model import EdgeKind, NodeKind
from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.autocast import link_cast_inputs
from opwalk.frameworks.pytorch.link.meta import serves_meta
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import Missing, TorchUnit
from opwalk.frameworks.pytorch.read.facts import CAST_INPUTS, MetaRole, PythonRegistration, Remarked
from opwalk.link.python.edges import PythonLinker
from opwalk.link.python.names import Sort
from opwalk.link.symbols import operator_id, python_id
from opwalk.link.unit import Gap
from opwalk.read.facts import CALLED, PythonName, PythonPath


class TorchPythonLinker(PythonLinker):
    _unit: TorchUnit
    abbreviations = terms.ABBREVIATIONS

    def __init__(self, unit: TorchUnit) -> None:
        super().__init__(unit, TorchNames(unit.symbols, unit.layout.package), terms.TITLE)

    def link(self) -> None:
        super().link()
        for registration in self._unit.facts.python_registrations:
            self._registration(registration)

    def _class(self, bound: PythonName, path: PythonPath) -> None:
        super()._class(bound, path)
        if (forward := python_id(f"{bound.qualified}.forward")) in self._names.targets((*path, CALLED)):
            for target in self._names.targets((*path, "backward")):
                self._unit.connect(forward, target, EdgeKind.BACKWARD, bound.line)

    def _missing(
        self, qualified: str, line: int, clauses: Clauses = (), *, is_call: bool = False
    ) -> tuple[str, ...]:
        self._unit.gaps.append(Gap(Missing.PYTHON_OPERATOR, qualified, line, condition=guard_text(clauses)))
        return (self._missing_operator(qualified),) if is_call else ()

    def _is_elsewhere(self, operator: str) -> bool:
        return operator.startswith(f"{terms.OPERATOR_NAMESPACE}::") and not self._unit.symbols.has_framework()

    def _missing_operator(self, qualified: str) -> str:
        return self._unit.leaf(
            NodeKind.OPERATOR if self._is_elsewhere(qualified) else NodeKind.UNRESOLVED, qualified
        )

    def _registration(self, registration: PythonRegistration) -> None:
        key, line, target = registration.key, registration.line, registration.target
        written = target[-1] if target else "?"
        operators = self._operators(registration)
        if target and target[0] == CAST_INPUTS:
            for operator in operators:
                link_cast_inputs(self._unit, operator, key, written, line)
            return
        kernels = (self._names.targets(target) if target else ()) or (
            self._unit.leaf(NodeKind.UNRESOLVED, written),
        )
        for operator in operators:
            source = operator_id(operator)
            is_meta = serves_meta(self._unit.symbols, registration, self._unit.symbols.operator(operator))
            traits = EdgeTrait.NOT_EAGER * (key in terms.NOT_EAGER_KEYS) | EdgeTrait.SERVES_META * is_meta
            traits |= EdgeTrait.STAND_IN * self._fills_gaps(registration)
            for kernel in kernels:
                if key == "Autograd":
                    self._unit.connect(source, kernel, EdgeKind.BACKWARD, line)
                self._unit.connect(source, kernel, EdgeKind.DISPATCH, line, key=key, traits=traits)

    def _fills_gaps(self, registration: PythonRegistration) -> bool:
        """A lowering for all of a name's overloads leaves alone those that have one."""
        if registration.key != "Lowering" or isinstance(registration.operator, str):
            return False
        value = self._names.value(registration.operator)
        is_fallback = (registration.target or ("",))[-1] == terms.FALLBACK_REGISTRAR
        return bool(value and "." not in value.qualified and not (is_fallback or registration.is_optional))

    def _operators(self, registration: PythonRegistration) -> tuple[str, ...]:
        operator = registration.operator
        if not isinstance(operator, str):
            value = self._names.value(operator)
            if value and value.sort == Sort.MISSING and not registration.is_optional:
                self._unit.gaps.append(Gap(Missing.PYTHON_OPERATOR, value.qualified, registration.line))
            if value and value.sort == Sort.MISSING and self._is_elsewhere(value.qualified):
                self._missing_operator(value.qualified)
                return (value.qualified,)
            # Other libraries have a `register_kernel` too.
            is_understood = value and value.sort in (Sort.OPERATOR, Sort.MISSING)
            is_kernel = registration.key == "Autograd" or registration.meta == MetaRole.REGISTERED
            if is_kernel and not is_understood and not registration.is_optional:
                reason = "its operator is not known"
                self._unit.gaps.append(
                    Gap(Remarked.UNREAD, operator[-1], registration.line, reason, registration.key)
                )
            if not value or value.sort != Sort.OPERATOR:
                return ()
            if "." in value.qualified:
                return (value.qualified.removesuffix(".default"),)
            overloads = self._unit.symbols.overloads(*value.qualified.split("::", 1))
            return tuple(overload.schema.qualified for overload in overloads)
        # A package's own decorator may leave out its namespace.
        qualified = operator if "::" in operator else f"{self._module.partition('.')[0]}::{operator}"
        if self._unit.symbols.operator(qualified):
            return (qualified,)
        if qualified == operator:
            self._unit.gaps.append(
                Gap(Missing.SCHEMA, qualified, registration.line, qualified, registration.key)
            )
        return ()
