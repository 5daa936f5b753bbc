"""The Python names that C++ provides: those generated from the schema, and those bound by hand."""

from opwalk.base.model import Confidence, EdgeKind, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.modules import ANY_MODULE, is_extensions, modules_holding, placed
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import TorchUnit
from opwalk.frameworks.pytorch.link.tables import bound_overloads, declared_tables, is_skipped
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.symbols import node_id, operator_id, python_id


def binding_id(table: str, name: str) -> str:
    return node_id("binding", table, name)


def define_bound_name(unit: TorchUnit, qualified: str, lines: tuple[int, int], *, generated: bool) -> str:
    """The node for a name such as `torch._C.TensorBase.to`, shown as people write it."""
    if is_extensions(qualified):
        return _define_in_extension(unit, qualified, lines)
    package = unit.layout.package
    owner, _, name = qualified.rpartition(".")
    table, shown, is_public = owner.removeprefix(f"{package}."), qualified, False
    if table in (terms.METHOD_TABLE, terms.FUNCTION_TABLE):
        is_method = table == terms.METHOD_TABLE
        usual = (package, "Tensor", name) if is_method else (package, name)
        is_shadowed = python_id(qualified) not in TorchNames(unit.symbols, package).targets(usual)
        prefix = ("TensorBase" if is_method else "_VF") if is_shadowed else usual[-2]
        shown, is_public = (
            f"{prefix}.{name}",
            not is_shadowed and (not name.startswith("_") or name.endswith("__")),
        )
    traits = NodeTrait.PUBLIC * is_public
    return unit.define(
        python_id(qualified), NodeKind.PYTHON, shown, qualified, lines, generated=generated, traits=traits
    )


def _define_in_extension(unit: TorchUnit, bound: str, lines: tuple[int, int]) -> str:
    """It goes by its module's name where the build tells that."""
    shown = bound.removeprefix("*.")
    if bound.startswith(ANY_MODULE):
        names = {module.name for module in modules_holding(unit.symbols, unit.tree, unit.path)}
        shown = shown.replace("*", names.pop()) if len(names) == 1 else shown.removeprefix("*.")
    identifier = python_id(placed(bound, unit.tree, unit.path))
    return unit.define(identifier, NodeKind.PYTHON, shown, shown, lines, traits=NodeTrait.ENTERS_CPP)


def link_generated_bindings(unit: TorchUnit) -> None:
    declared: dict[tuple[str, str], list[Operator]] = {}
    for operator in unit.facts.operators:
        for table in declared_tables(operator):
            declared.setdefault((table, operator.schema.name), []).append(operator)
    for (table, name), overloads in declared.items():
        qualified = f"{unit.layout.package}.{table}.{name}"
        bound = {operator.schema for operator in bound_overloads(unit.symbols, table, name)}
        operators = [operator for operator in overloads if operator.schema in bound]
        if not operators or unit.symbols.python(qualified):
            continue
        # The YAML often lists the `out` overload first, but that is not what the name usually means.
        usual = min(operators, key=lambda operator: operator.schema.is_out)
        lines = (usual.line, usual.end_line)
        if is_skipped(unit.symbols, usual):
            # Its binding is written by hand, in source that the tree lacks.
            source = define_bound_name(unit, qualified, lines, generated=False)
            for operator in operators:
                target = operator_id(operator.schema.qualified)
                unit.connect(source, target, EdgeKind.BIND, operator.line, confidence=Confidence.INFERRED)
            continue
        binding, function = binding_id(table, name), terms.BINDING_PREFIX + name
        unit.define(
            binding, NodeKind.BINDING, function, f"{terms.BINDING_SCOPE}::{function}", lines, generated=True
        )
        unit.connect(
            define_bound_name(unit, qualified, lines, generated=True), binding, EdgeKind.BIND, usual.line
        )
        for operator in operators:
            target = operator_id(operator.schema.qualified)
            unit.connect(binding, target, EdgeKind.CALL, operator.line, traits=EdgeTrait.RESULT)


def link_binding_aliases(unit: TorchUnit) -> None:
    table = f"{unit.layout.package}.{terms.FUNCTION_TABLE}"
    for new_name, old_name, line in unit.facts.binding_aliases:
        alias = define_bound_name(unit, f"{table}.{new_name}", (line, line), generated=False)
        if unit.symbols.python(f"{table}.{old_name}") or bound_overloads(
            unit.symbols, terms.FUNCTION_TABLE, old_name
        ):
            unit.connect(alias, python_id(f"{table}.{old_name}"), EdgeKind.ALIAS, line)


def shown_name(qualified: str) -> str:
    """A bound method is shown with its class alone, since Python modules offer that under other paths."""
    return ".".join(qualified.lstrip("*.").split(".")[-2:])
