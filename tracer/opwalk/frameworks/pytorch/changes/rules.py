"""PyTorch's part in `affected`, `diff` and `coverage`."""

import re
from collections.abc import Iterator
from typing import cast

from opwalk.base.model import Edge, Node
from opwalk.features.changes.rules import ChangeRules
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.changes.declared import declared
from opwalk.frameworks.pytorch.changes.suite import TABLE_FILES, TorchSuiteReader
from opwalk.frameworks.pytorch.changes.support import notes, support
from opwalk.frameworks.pytorch.devices import (
    ALIAS_KEYS,
    DEVICE_KEYS,
    IMPLICIT,
    IMPLICIT_NESTED,
    device_of_key,
)
from opwalk.frameworks.pytorch.query.table import table_rows
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.read.facts import Facts
from opwalk.store.graph import Store

_DEVICE_WORDS = re.compile(
    "|".join(["device", "backend", "cudnn", "miopen", "mkldnn", "nnpack", *DEVICE_KEYS])
)


class TorchChanges(ChangeRules):
    suite_reader = TorchSuiteReader
    test_tables = TABLE_FILES
    whole_suite = "python test/run_test.py"
    table_rows = staticmethod(table_rows)
    declared = staticmethod(declared)
    support = staticmethod(support)
    coverage_notes = staticmethod(notes)

    def is_usual(self, edge: Edge) -> bool:
        is_composite = edge.key in (*ALIAS_KEYS, IMPLICIT_NESTED)
        return is_composite or device_of_key(edge.key or "") not in (None, "meta")

    def is_specialised(self, store: Store, operator: Node, device: str) -> bool:
        """PyTorch's other namespaces belong to libraries on top of it, such as its collectives."""
        is_frameworks = bool(store.sources[operator.tree].layout.marker)
        is_core = operator.qualified.startswith(f"{terms.OPERATOR_NAMESPACE}::")
        return (is_frameworks and not is_core) or super().is_specialised(store, operator, device)

    def is_differentiated_through(self, edge: Edge) -> bool:
        return edge.key in (IMPLICIT, IMPLICIT_NESTED)

    def operators_declared(self, facts: Facts) -> Iterator[tuple[str, int, int]]:
        own = cast(TorchFacts, facts)
        yield from ((each.schema.qualified, each.line, each.end_line) for each in own.operators)
        yield from ((each.schema.qualified, each.line, each.end_line) for each in own.derivatives)

    def chooses_by_device(self, condition: str) -> bool:
        return bool(_DEVICE_WORDS.search(condition.lower()))


RULES = TorchChanges()
