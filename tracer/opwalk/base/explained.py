"""What `explain` finds out about a line, a name, a type or a kernel."""

from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.base.model import DispatchTable, Edge, Graph, Node, NodeKind, Place, place_of


class Cited(NamedTuple):
    """A name and the line that shows it. `node` is there when the graph has one to go on from."""

    name: str
    place: Place | None = None
    node: Node | None = None


def full_name(node: Node) -> str:
    return node.name if node.kind in (NodeKind.PYTHON, NodeKind.DERIVATIVE) else node.qualified


def citation(node: Node, place: Place | None = None) -> Cited:
    return Cited(full_name(node), place or place_of(node), node)


class Quote(NamedTuple):
    place: Place
    lines: tuple[str, ...]
    more: int = 0  # lines that are left out


class Reach(NamedTuple):
    """What leads to some code, nearest first."""

    public: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    derivatives: tuple[str, ...] = ()
    route: Graph | None = None  # absent when so many lead there that one route would mislead


class PositionUse(NamedTuple):
    """A call that gives a position in a signature."""

    call: str
    place: Place
    position: int
    parameter: str
    helper: Node | None = None  # it passes the position on


class Signature(NamedTuple):
    """One of an argument parser's."""

    number: int
    text: str
    place: Place
    holder: Node
    uses: tuple[PositionUse, ...]


class Conversion(NamedTuple):
    source: str
    target: str
    place: Place
    is_returned: bool
    evidence: Cited  # the variable that has the source class, or the function that returns it
    constructor: Cited
    moves: bool
    is_explicit: bool


class Function(NamedTuple):
    """A name that code defines."""

    nodes: tuple[Node, ...]
    reach: Reach | None = None
    onward: Graph | None = None  # a Python name's main route
    signatures: tuple[Signature, ...] = ()
    conversions: tuple[Conversion, ...] = ()


class Operator(NamedTuple):
    table: DispatchTable
    overloads: tuple[Node, ...]  # the others
    reach: Reach


class Formula(NamedTuple):
    node: Node
    quote: Quote | None


class Derivative(NamedTuple):
    formulas: tuple[Formula, ...]
    owner: str  # the operator that it differentiates or, if it is hand-written, its class
    is_written: bool = False
    helpers: tuple[Node, ...] = ()
    recorders: tuple[Cited, ...] = ()
    reach: Reach | None = None


class Declared(NamedTuple):
    """A class, an enumeration or an alias."""

    name: str
    place: Place
    kind: str
    bases: tuple[str, ...] = ()  # for an alias, what it stands for
    is_uncopyable: bool = False


class Methods(NamedTuple):
    owner: str
    names: tuple[str, ...]
    place: Place
    declared_at: Place | None = None  # where generated ones come from; None for hand-written ones


class MemberState(StrEnum):
    WRITTEN = auto()
    DEFAULTED = auto()
    IMPLICIT = auto()
    ABSENT = auto()
    DELETED = auto()
    DELETED_BY_MOVE = auto()
    DELETED_BY_BASE = auto()
    DELETED_BY_FIELD = auto()


class Member(NamedTuple):
    """A copy or move constructor or assignment."""

    moves: bool
    assigns: bool
    state: MemberState
    text: str = ""  # as declared, or else the base or field that forbids it
    place: Place | None = None
    condition: str | None = None


class Holding(StrEnum):
    VALUE = auto()
    SHARED = auto()
    UNIQUE = auto()
    MEMORY = auto()


class Field(NamedTuple):
    name: str
    type: str
    place: Place
    holding: Holding


class Handle(NamedTuple):
    """A class that is one counted pointer."""

    field: str
    held: str
    copy_shares: bool
    is_uncopyable: bool
    move_steals: bool


class Ownership(NamedTuple):
    members: tuple[Member, ...]
    fields: tuple[Field, ...]
    is_chain: bool  # each field is inside the one before, and the last owns the memory
    handle: Handle | None


class Type(NamedTuple):
    asked: str
    chain: tuple[Declared, ...]  # through its aliases, to what it stands for
    ancestors: tuple[Declared, ...] = ()
    derived: tuple[Declared, ...] = ()
    enumerators: Quote | None = None
    other_names: tuple[Declared, ...] = ()
    methods: tuple[Methods, ...] = ()
    ownership: Ownership | None = None
    namesakes: tuple[Declared, ...] = ()


Name = Function | Operator | Derivative


class Line(NamedTuple):
    quote: Quote
    holder: Node | None = None
    calls: tuple[tuple[Edge, Node], ...] = ()
    calls_span: tuple[int, int] | None = None  # when they are those of its statement or function
    signatures: tuple[Signature, ...] = ()
    conversions: tuple[Conversion, ...] = ()
    reach: Reach | None = None
    # Outside any function: what the line declares, names, or is part of.
    subject: Name | Type | None = None
    is_prototype: bool = False
    twins: tuple[Cited, ...] = ()  # other lines with the same text


class Worker(NamedTuple):
    """The code that a shared kernel is instantiated with."""

    code: Cited
    is_lambda: bool
    is_generated: bool
    users: tuple[Node, ...] = ()


class Symbol(NamedTuple):
    """A compiler's symbol or a profiler's kernel name."""

    qualified: str
    demangled: str = ""  # empty if it was given so
    is_cut: bool = False
    is_lambda: bool = False
    meaning: Name | None = None  # what it names, when no other code does its work
    shared: tuple[Node, ...] = ()  # the kernel or template that runs `worker`
    worker: Worker | None = None
    missing: str | None = None  # a worker that these trees lack
    library: str | None = None
    is_generated: bool = False  # by `library`, while the program ran
    fused: tuple[Cited, ...] = ()
    launchers: tuple[tuple[Cited, str], ...] = ()  # call sites, each with the library's function
    reach: Reach | None = None


class Rows(NamedTuple):
    """A profiler's table: each row's name as pasted, with its meaning or None."""

    rows: tuple[tuple[str, Name | Symbol | None], ...]
    more: int = 0
