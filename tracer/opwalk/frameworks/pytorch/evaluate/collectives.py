"""Collectives are called on a default group that has been set up, outside any coalescing block."""

from opwalk.base.errors import InputError
from opwalk.evaluate.python.modules import Class
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, CppType, Instance, Pairs, Unknown, Value
from opwalk.frameworks.pytorch import terms

COLLECTIVES = Primitives()
BACKEND = "distributed.backend"
DEFAULT_BACKENDS = {"cuda": "nccl", "xpu": "xccl"}  # otherwise Gloo
_CLASSES = {"gloo": "Gloo", **{name: name.upper() for name in ("nccl", "mpi", "ucc", "xccl")}}
_MODULE = "torch.distributed.distributed_c10d."
_GROUP = Class("torch._C._distributed_c10d.ProcessGroup")
# What no environment variable has switched on.
_STATE = {"intraNodeComm_": None, "enableNanCheck_": False, "coalescing_state_": 0}
# These check arguments, make a communicator on first use, or keep the watchdog's books.
BOOKKEEPING = (
    r"c10d::(assert\w+|\w*(Logger|FlightRecorder|TraceBuffer)\w*::.*|syncStream|(Work|PyProcessGroup)::.*"
    r"|ProcessGroupGloo::(AsyncWork::AsyncWork|getContext)|setOutputs?|setInputs?|toFunction"
    r"|ProcessGroupNCCL::(\w+NCCLComm|initWork|workEnqueue|logPrefix|WorkNCCL::.*))"
    r"|c10::ivalue::Future::.*"
)


def check_backend(name: Value) -> None:
    if name not in _CLASSES:
        raise InputError(f"{BACKEND} is one of {', '.join(_CLASSES)}, not {name!r}")


def global_named(name: str) -> Value:
    """One that setting up a group fills in, or `NotImplemented`."""
    if name == f"{_MODULE}_world":
        return Instance(CppType(name), pg_coalesce_state=Pairs({}))
    return Instance(_GROUP) if name == f"{_MODULE}GroupMember.WORLD" else NotImplemented


@COLLECTIVES.add("c10d::ProcessGroup::", terms.BACKEND_LOOKUP)
def _backend(use: Use, *_: Value) -> Value:
    """Its class is known, so that a virtual call has one meaning, but little of its state is."""
    name = f"c10d::ProcessGroup{_CLASSES[use.machine.assume(BACKEND)]}"
    is_indexed = use.frame.home.file.callees.scopes.declaration(name)
    return Instance(CppType(name), **_STATE) if is_indexed else UNKNOWN


COLLECTIVES.table(
    _MODULE,
    {
        "_get_default_group": lambda use: Instance(_GROUP),
        "is_initialized": lambda use: True,
        "_rank_not_in_group": lambda use, group: False,
        "get_rank _canonicalize_group_rank": lambda use, *_, **__: Unknown("the rank"),
        "get_world_size _get_group_size": lambda use, *_, **__: Unknown("the group's size"),
        "_get_object_coll_device _get_pg_default_device": lambda use, *_: use.machine.device,
    },
)
COLLECTIVES["c10d::allow_inflight_collective_as_graph_input"] = lambda use: False
