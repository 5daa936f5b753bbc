"""Autocast's wrappers, which templates make: each stands where it is registered, named for its policy."""

from collections.abc import Sequence
from enum import StrEnum, auto

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch.link.table import TorchSymbols, TorchUnit
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.symbols import node_id, operator_id

_SCOPE = "at::autocast"
_POLICY = "CastPolicy::"
_CAST_INPUTS = "cast_inputs="


class Policy(StrEnum):
    """In the order in which the header specializes the wrapper for them."""

    LOWER_PRECISION_FP = auto()
    FP32 = auto()
    FP32_SET_OPT_DTYPE = auto()
    FP32_APPEND_DTYPE = auto()
    PROMOTE = auto()


_WORDS = {
    Policy.LOWER_PRECISION_FP: "runs in autocast's own dtype",
    Policy.FP32: "runs in float32",
    Policy.FP32_SET_OPT_DTYPE: "asks for a float32 result, unless a dtype is given",
    Policy.FP32_APPEND_DTYPE: "calls the overload that takes a dtype, with float32",
    Policy.PROMOTE: "runs in the widest dtype among its inputs",
}


def policy_among(template_arguments: Sequence[str]) -> str | None:
    return next((text.rpartition("::")[2] for text in template_arguments if _POLICY in text), None)


def policy_of(wrapper: Node) -> Policy | None:
    return next((policy for policy in Policy if wrapper.name == _POLICY + policy), None)


def cast_dtype_of(wrapper: Node) -> str | None:
    """What `register_autocast` was given, as Python names it."""
    return wrapper.name.removeprefix(_CAST_INPUTS) if wrapper.name.startswith(_CAST_INPUTS) else None


def policy_in_words(wrapper: Node) -> str | None:
    if dtype := cast_dtype_of(wrapper):
        return f"runs in {dtype}"
    return _WORDS[policy] if (policy := policy_of(wrapper)) else None


def taking_dtype(symbols: TorchSymbols, operator: Operator) -> Operator | None:
    """The overload with the same parameters and then a dtype."""
    schema = operator.schema
    wanted = [*(argument.name for argument in schema.arguments or ()), "dtype"]
    overloads = symbols.overloads(schema.namespace, schema.name)
    fitting = [each for each in overloads if [a.name for a in each.schema.arguments or ()] == wanted]
    return next(
        (each for each in fitting if ("Dimname" in each.schema.text) == ("Dimname" in schema.text)), None
    )


def link_policy(unit: TorchUnit, operator: str, key: str, policy: str, line: int) -> str:
    declared = unit.symbols.operator(operator)
    onward = (
        taking_dtype(unit.symbols, declared) if declared and policy == Policy.FP32_APPEND_DTYPE else declared
    )
    wrapper = _define(unit, operator, key, _POLICY + policy, line)
    bodies = [s.id for s in unit.symbols.functions("call") if s.id and s.scope == f"{_SCOPE}::WrapFunction_"]
    if len(bodies) == len(Policy) and (body := dict(zip(map(str, Policy), bodies, strict=True)).get(policy)):
        unit.connect(wrapper, body, EdgeKind.CALL, line, traits=EdgeTrait.RESULT)
    if onward:
        unit.connect(wrapper, operator_id(onward.qualified), EdgeKind.CALL, line, traits=EdgeTrait.RESULT)
    return wrapper


def link_cast_inputs(unit: TorchUnit, operator: str, key: str, dtype: str, line: int) -> None:
    wrapper = _define(unit, operator, key, _CAST_INPUTS + dtype, line)
    unit.connect(operator_id(operator), wrapper, EdgeKind.DISPATCH, line, key=key)
    unit.connect(wrapper, operator_id(operator), EdgeKind.CALL, line, traits=EdgeTrait.RESULT)


def _define(unit: TorchUnit, operator: str, key: str, name: str, line: int) -> str:
    identifier = node_id(unit.tree, unit.path, "instance", operator, key)
    return unit.define(identifier, NodeKind.FUNCTION, name, f"{_SCOPE}::{name}", (line, line), plumbing=True)
