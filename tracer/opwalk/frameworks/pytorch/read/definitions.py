"""Adds the operator that a library is given a schema for, from C++ or from Python."""

import re

from opwalk.frameworks.pytorch.read.facts import Operator, Remark, Remarked, TorchFacts
from opwalk.frameworks.pytorch.read.schema import Schema, SchemaError, parse_schema
from opwalk.frameworks.pytorch.read.schema_grammar import refusal

_NAME = re.compile(r"\s*(?:(\w+)::)?(\w+)(?:\.(\w+))?")


def define(
    facts: TorchFacts,
    text: str,
    namespace: str,
    lines: tuple[int, int],
    *,
    may_be_name: bool,
    tags: tuple[str, ...] = (),
    condition: str | None = None,
) -> str | None:
    """Returns its name. A schema that cannot be read keeps its name, so its uses are still checked."""
    name = _NAME.match(text)
    schema = Schema(name[1] or namespace, name[2], name[3] or "") if name else Schema("", text[:60])
    remark = Remark(
        Remarked.REFUSED_SCHEMA, schema.qualified.removeprefix("::"), lines[0], condition=condition
    )
    if reason := refusal(text, namespace, may_be_name=may_be_name):
        facts.remarks.append(remark._replace(reason=reason))
    elif not schema.namespace:
        facts.remarks.append(remark._replace(kind=Remarked.UNREAD, reason="its library is not known"))
    else:
        try:
            schema = parse_schema(text, namespace)
        except SchemaError as error:
            facts.remarks.append(
                remark._replace(kind=Remarked.UNREAD, reason=f"its schema was not read: {error}")
            )
    if not schema.namespace:
        return None
    facts.operators.append(Operator(schema, *lines, tags=tags, condition=condition))
    return schema.qualified
