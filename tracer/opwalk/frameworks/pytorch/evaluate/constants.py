"""PyTorch's constants, by their names in C++ and in Python."""

import re

from opwalk.evaluate.rules import Machine
from opwalk.evaluate.values import Enumerator, Value
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.evaluate import collectives, python
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.absent import DTYPE_NAMES
from opwalk.frameworks.pytorch.evaluate.extensions import CUDA_CONSTANTS

# No described tensor has one of these, but dtype switches list them.
_OTHER_DTYPE = re.compile(r"k(Float[48]_\w+|(QU|Q|U)Int\d\w*|Bits\d\w*)")
_BACKENDS = "torch.backends."
_COMPRESSED = ("Csr", "Csc", "Bsr", "Bsc")
_ENUMS = {
    "ScalarType": v.SCALAR_TYPE,
    "DeviceType": v.DEVICE_TYPE,
    "Layout": v.LAYOUT,
    "MemoryFormat": v.MEMORY_FORMAT,
}
_CONSTANTS: dict[str, Value] = {
    **{f"k{name}": v.dtype(name) for name in v.DTYPES},
    **{f"k{name}": Enumerator(v.DEVICE_TYPE, name) for name in (*DEVICE_KEYS.values(), "XLA", "Lazy", "IPU")},
    **{f"k{name}": Enumerator(v.LAYOUT, name) for name in ("Strided", "Sparse", "Mkldnn", "Jagged")},
    **{f"kSparse{kind}": Enumerator(v.LAYOUT, f"Sparse{kind}") for kind in _COMPRESSED},
    **{f"torch.{known.python}": v.dtype(name) for name, known in v.DTYPES.items()},
    **{f"torch.{alias}": v.dtype(name) for alias, name in python.ALIASES.items()},
    "torch.contiguous_format": v.CONTIGUOUS,
    "torch.preserve_format": v.PRESERVE,
    "torch.strided": v.STRIDED,
    "torch.sparse_coo": Enumerator(v.LAYOUT, "Sparse"),
    **{f"torch.sparse_{kind.lower()}": Enumerator(v.LAYOUT, f"Sparse{kind}") for kind in _COMPRESSED},
    "torch.channels_last": v.CHANNELS_LAST,
    "torch.channels_last_3d": v.CHANNELS_LAST_3D,
    **DTYPE_NAMES,
    **CUDA_CONSTANTS,
    "torch.version.hip": None,
    "in_place": "in_place",
}


def constant(machine: Machine, name: str) -> Value:
    """`NotImplemented` for one that is read from the source."""
    if (set_up := collectives.global_named(name)) is not NotImplemented:
        return set_up
    *outer, simple = name.split("::")
    if outer and outer[-1] in _ENUMS:
        return Enumerator(_ENUMS[outer[-1]], simple)
    if _OTHER_DTYPE.fullmatch(simple):
        return v.dtype(simple[1:])
    module, dot, simple = simple.rpartition(".")
    if name.startswith(_BACKENDS) and (setting := name.removeprefix(_BACKENDS)) in machine.assumptions:
        return machine.assume(setting)
    is_own = module in (machine.store.package, f"{machine.store.package}._C")
    return _CONSTANTS.get(("torch" if is_own else module) + dot + simple, NotImplemented)
