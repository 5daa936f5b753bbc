"""Where MLX keeps its tests, and what its backends leave to others."""

from opwalk.features.changes.rules import ChangeRules
from opwalk.store.graph import Store

_TESTS = "python/tests"


class MlxChanges(ChangeRules):
    test_folders = (_TESTS,)
    whole_suite = f"python -m unittest discover {_TESTS}"

    def coverage_notes(self, store: Store, device: str) -> list[str]:
        return ["where a fast op's use_fallback says so, it runs as ordinary ops and needs no primitive"]

    def chooses_by_device(self, condition: str) -> bool:
        return super().chooses_by_device(condition) or "use_fallback" in condition


RULES = MlxChanges()
