"""The Python names of `mlx.core` and of extensions, which have no Python source."""

from opwalk.frameworks.mlx import terms
from opwalk.link.python.edges import PythonLinker
from opwalk.link.python.names import Names, Value
from opwalk.read.facts import PythonPath


def shown_name(qualified: str) -> str:
    """`mx.softmax`, as users write it."""
    inner = qualified.removeprefix(f"{terms.CORE_MODULE}.")
    return f"mx.{inner}" if inner != qualified else qualified.lstrip("*.")


class MlxNames(Names):
    tensor_class = "core.array"

    def _native(self, owner: str, name: str) -> Value | None:
        """An extension's module is known only by the last part of its name."""
        bound = self._symbols.python(f"*.{owner.rpartition('.')[2]}.{name}")
        return self._symbol(bound[0]) if bound else None

    def _bound_result(self, qualified: str) -> PythonPath | None:
        """Nearly all give an array, and no method of an array is sought on those that do not."""
        return self._tensor


class MlxPythonLinker(PythonLinker):
    abbreviations = terms.ABBREVIATIONS
