"""Old argument orders that the parser still takes, such as `torch.add(x, 2, y)`."""

import ast
from collections.abc import Iterator, Sequence

from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import Value
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate.arguments import parsed
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.frameworks.pytorch.read.schema import parse_schema
from opwalk.read.yaml_source import Item, read_entries
from opwalk.store.graph import Store


def _entries(store: Store) -> Iterator[Item]:
    for tree, path in store.files():
        if path.endswith(terms.DEPRECATED_FILE):
            yield from read_entries(path, store.indexed_text(tree, path))


def parsed_as_deprecated(
    use: Use, overloads: Sequence[Operator], values: list[Value], keywords: dict[str, Value], is_method: bool
) -> list[tuple[Operator, list[Value]]]:
    """The overload and arguments that the first fitting entry passes the call on to."""
    names = {operator.schema.name for operator in overloads}
    for entry in _entries(use.machine.store):
        written, passed = entry.get("name") or "", entry.get("aten") or ""
        if written.partition("(")[0] not in names:
            continue
        old = Operator(parse_schema(written, "aten"), 0, 0)
        for _, bound in parsed(use, [old], values, keywords, is_method=is_method, takes_numbers=False):
            given = dict(zip((argument.name for argument in old.schema.arguments or ()), bound, strict=True))
            words = [word.strip() for word in passed.partition("(")[2].rstrip(")").split(",")]
            inputs = [given[w] if w in given else ast.literal_eval(w) for w in words if w != "out"]
            for operator in overloads:
                declared = [each.name for each in operator.schema.arguments or () if not each.is_output]
                named = dict(zip(declared, inputs, strict=False), out=given.get("out"))
                if fits := parsed(use, [operator], [], named, is_method=False, takes_numbers=False):
                    return fits
    return []
