"""MLX's macros, and the functions by which it asks for a kernel."""

from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import GPUS, backend_of
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.facts import Macro


class MlxDialect(Dialect):
    erased = Dialect.erased + r"|METAL_FUNC|STEEL_PRAGMA_\w+|MLX_MTL_PRAGMA_\w+"
    lower_case_macros = (*Dialect.lower_case_macros, "instantiate_")
    # Of the two spellings that a build may choose, this one names the Fortran routine.
    builtin_macros = {"MLX_LAPACK_FUNC": Macro(("f",), "f##_")}  # noqa: RUF012
    kernel_lookups = r"get_kernel(_and_dims)?|get_\w+_kernel(_wrapped)?"
    appenders = "concatenate"
    opaque_types = frozenset({"Simd"})
    number_types = "ShapeElem"

    def may_name_kernels(self, path: str) -> bool:
        return backend_of(path) in GPUS or not path.startswith(f"{terms.PACKAGE}/")

    def bound_module(self, path: str, name: str | None) -> str:
        return (
            terms.CORE_MODULE if path.startswith(terms.BINDINGS_FOLDER) else super().bound_module(path, name)
        )


DIALECT = MlxDialect()
