"""What answering questions needs to know about a framework."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, cast

from opwalk.base.errors import InputError
from opwalk.base.model import DispatchTable, Edge, EdgeKind, Node
from opwalk.store.graph import Store

Weighted = list[tuple[Edge, float]]


class Weights(ABC):
    """How likely each step of a route is, from 0 (never) to 1."""

    @abstractmethod
    def leaving(self, store: Store, node: Node, device: str | None, *, plumbing: bool) -> Weighted:
        """The edges that a call may take, in source order, each with a factor for its weight."""

    @abstractmethod
    def towards_derivative(self, store: Store, node: Node, device: str | None) -> Weighted | None:
        """Likewise, in search of what the backward pass runs. None to go on as a call would."""

    @abstractmethod
    def arriving(self, store: Store, node: Node, device: str | None) -> Weighted:
        """Likewise, for the edges that lead to the node."""

    @abstractmethod
    def call(self, store: Store, caller: Node, edge: Edge, device: str | None) -> float:
        """That this call is the work of its caller."""

    @abstractmethod
    def own_work(self, node: Node) -> float:
        """How good a place this is for a route to end."""

    def external(self, caller: Node, edge: Edge, callee: Node) -> float:
        """That a call of a vendor's library computes something."""
        return 1.0

    def only_prepares(self, node: Node) -> bool:
        """It allocates, moves or checks data for the code that does the work."""
        return False

    def overload(self, node: Node) -> float:
        """That someone who gives only the name means this overload."""
        return 1.0

    def topic(self, names: Iterable[str]) -> frozenset[str]:
        """The words by which the names that were asked about pick one variant of a shared routine."""
        return frozenset()

    def on_topic(self, topic: frozenset[str], caller: Node, edge: Edge, callee: Node) -> float:
        """A factor, above 1 for a step into that variant."""
        return 1.0

    def is_typical(self, version: Node) -> bool:
        """Among the versions of a function for each dtype, this one speaks for the rest."""
        return False

    def is_gateway(self, node: Node) -> bool:
        """Python enters compiled code here, so even a faint call is worth following."""
        return False

    def is_core(self, function: Node) -> bool:
        """A search should list it before its namesakes."""
        return True


class QueryRules(ABC):
    devices: Mapping[str, str]  # as users type them, each with the key on its dispatch edges
    weights: Weights
    tensor_class: str  # as users type it; `a + b` is one of its methods
    described_tensor: re.Pattern[str] | None = None  # finds one in a call; its group may be misspelt
    described_dtypes: Sequence[str] = ()
    composite_keys: tuple[str, ...] = ()  # their kernels get a derivative from the operators that they call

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


def rules_of(store: Store) -> QueryRules:
    return cast(_Framework, store.rules).query
