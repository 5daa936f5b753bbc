"""MLX's C++ namespaces and types, and which backends can call each other."""

from collections.abc import Sequence

from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import CPU, EITHER_GPU, GPUS, backend_of, device_of_file
from opwalk.link.cpp.callees import Callees
from opwalk.link.cpp.conventions import Conventions
from opwalk.link.cpp.types import INTEGERS, LIST, Type, TypeSystem
from opwalk.link.cpp.vendors import VENDORS
from opwalk.link.symbols import FunctionSymbol

_SHADERS = "shaders"  # compiled apart from the host code of their backend


class MlxTypes(TypeSystem):
    tensor = Type(terms.ARRAY)
    integers = f"{INTEGERS}|ShapeElem"
    # Each is defined several times over, for one processor or another.
    plain = dict(TypeSystem.plain) | {name: Type(f"{terms.CORE}::{name}") for name in terms.NUMBER_SIZES}
    templates = dict(TypeSystem.templates) | {"SmallVector": LIST}
    # Their constructors are explicit, so nothing else stands for one.
    converts_from = {"array": frozenset[str](), "Dtype": frozenset[str](), "Category": frozenset[str]()}  # noqa: RUF012


class MlxConventions(Conventions):
    title, own_prefixes = terms.TITLE, ("mlx::", "mx::")
    types = MlxTypes()
    opaque_types = frozenset({"Simd"})
    reexports = {"mx": (terms.CORE,)}  # noqa: RUF012 - an alias that headers make
    vendors = ((r"BNNS\w+|vDSP_\w+", "Accelerate"), (r"(populate|update)_cuda_graph", "cuDNN"), *VENDORS)

    def _library_of(self, name: str, *, declared: bool = False) -> str | None:
        """LAPACK is declared by a system header, and no other function's name ends in an underscore."""
        return super()._library_of(name, declared=True)

    def device_of_file(self, path: str) -> str | None:
        return device_of_file(path)


CONVENTIONS = MlxConventions()


class MlxCallees(Callees):
    def _distance(self, symbol: FunctionSymbol, prototypes: Sequence[FunctionSymbol]) -> int | None:
        """Every backend defines what one header declares, and a build has only one of the definitions."""
        if symbol.path not in self.scopes.included and not _may_call(self._unit.path, symbol.path):
            return None
        if backend_of(self._unit.path) == CPU and is_op(symbol):
            return None
        return super()._distance(symbol, prototypes)


def is_op(symbol: FunctionSymbol) -> bool:
    """One that builds a graph. No CPU kernel calls one, though many share a name with its arithmetic."""
    return symbol.scope == terms.CORE and "array" in symbol.returns and "/backend/" not in symbol.path


def _may_call(caller: str, callee: str) -> bool:
    own, other = (_SHADERS if "/metal/kernels/" in path else backend_of(path) for path in (caller, callee))
    if _SHADERS in (own, other):
        return own == other
    if own not in (*GPUS, EITHER_GPU) or other is None or other == own:
        return True
    return not other.startswith("no_") and not (own in GPUS and other in GPUS)
