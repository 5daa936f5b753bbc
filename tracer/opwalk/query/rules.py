"""What answering questions needs to know about a framework."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, cast

from opwalk.base.errors import InputError
from opwalk.base.model import DispatchTable, Edge, EdgeKind, Node
from opwalk.store.graph import Store

if TYPE_CHECKING:
    from opwalk.evaluate.rules import Machine


class QueryRules(ABC):
    devices: Mapping[str, str]  # as users type them, each with the key on its dispatch edges
    usual_devices: Sequence[str] = ("cpu",)  # one or two, for a name that is given no device
    tensor_class: str  # as users type it; `a + b` is one of its methods
    described_dtypes: Sequence[str] = ()  # as in `f32[2, 3]`; with none, tensors cannot be described
    mentions_copies = False  # a route lists the views and copies on its way, without going into them

    def checked_device(self, device: str | None) -> str | None:
        """`cuda` for `CUDA:0`."""
        name = device and device.lower().partition(":")[0]
        if name is not None and name not in self.devices:
            raise InputError(f"unknown device {device!r}; choose from {', '.join(self.devices)}")
        return name

    @abstractmethod
    def device_of_file(self, path: str) -> str | None:
        """None for code that all devices share."""

    def device_of_key(self, key: str) -> str | None:
        return next((device for device, own in self.devices.items() if own == key), None)

    def may_run_on(self, node: Node, device: str | None) -> bool:
        return device is None or self.device_of_file(node.file or "") in (None, device)

    def may_be_called_on(self, node: Node, device: str | None) -> bool:
        """Any device may fall back on the CPU's code."""
        return self.may_run_on(node, device) or self.may_run_on(node, "cpu")

    def leaving(self, store: Store, node: Node, device: str | None, *, plumbing: bool) -> list[Edge]:
        """The edges that a call may take, in source order."""
        edges = [edge for edge in store.out_edges(node.id) if edge.kind != EdgeKind.BACKWARD]
        return [e for e in edges if not device or self.device_of_key(e.key or "") in (None, device)]

    def towards_derivative(self, store: Store, node: Node, device: str | None) -> list[Edge] | None:
        """Likewise, in search of what the backward pass runs. None to go on as a call would."""
        return [edge for edge in store.out_edges(node.id) if edge.kind == EdgeKind.BACKWARD] or None

    def arriving(self, store: Store, node: Node, device: str | None) -> list[Edge]:
        return store.in_edges(node.id)

    def is_unusual(self, edge: Edge, callee: Node) -> bool:
        """Few calls go this way."""
        return False

    def only_prepares(self, node: Node) -> bool:
        """It allocates, moves or checks data for the code that does the work."""
        return False

    def is_operator_code(self, node: Node) -> bool:
        """A loop in it is work, not bookkeeping."""
        return True

    def vendor_computes(self, node: Node) -> bool:
        """A library's function that does more than set the stage."""
        return True

    def is_core(self, function: Node) -> bool:
        """A search should list it before its namesakes."""
        return True

    def serving(self, edges: Sequence[Edge], key: str) -> list[Edge]:
        """Those of a node's edges that a dispatch on `key` takes."""
        return [edge for edge in edges if edge.kind == EdgeKind.DISPATCH and edge.key == key]

    def settled_device(self, store: Store, dispatch: Edge) -> str | None:
        """The device that a route keeps to once it has taken this edge."""
        return self.device_of_key(dispatch.key or "")

    def name_in(self, text: str) -> str | None:
        """The name in something that the framework prints."""
        return None

    @abstractmethod
    def named(self, store: Store, name: str) -> list[Node]:
        """What a typed name means. `query.names` has the look-ups that need no framework."""

    @abstractmethod
    def table(self, store: Store, operator: Node) -> DispatchTable:
        """The kernel for each key."""

    def table_notes(self, store: Store) -> list[str]:
        """Which rows these trees cannot show."""
        return []


class _Framework(Protocol):
    @property
    def query(self) -> QueryRules: ...

    @property
    def evaluate(self) -> "Callable[[Store, str, Mapping[str, object]], Machine]": ...


def new_machine(store: Store, device: str, changed: Mapping[str, object]) -> "Machine":
    return cast(_Framework, store.rules).evaluate(store, device, changed)


def rules_of(store: Store) -> QueryRules:
    return cast(_Framework, store.rules).query
