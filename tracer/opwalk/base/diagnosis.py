"""What `explain` makes of a pasted error, log or backtrace."""

from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.base.explained import Cited, Formula, Line, Name, Quote, Reach, Rows, Symbol, Type
from opwalk.base.model import DispatchTable, Graph, Node, Place


class Frame(NamedTuple):
    """`file` and `line` are as pasted; `place` is in the indexed trees."""

    function: str
    file: str = ""
    line: int = 0
    code: str = ""
    number: int | None = None
    place: Place | None = None
    node: Node | None = None
    is_lambda: bool = False
    is_users: bool = False
    library: str | None = None  # a vendor's


class Hidden(StrEnum):
    PLUMBING = auto()
    UNNAMED = auto()
    FOREIGN = auto()
    REPEATED = auto()
    SURPLUS = auto()


Fold = dict[Hidden, int]  # how many frames in a row are not shown, and why


class Switch(NamedTuple):
    """A switch on a dtype, as the assumed build compiles it."""

    macro: Cited
    place: Place
    label: str | None
    dtypes: tuple[str, ...] | None  # None if they are unknown
    # For each macro of the build that changes them: its name, whether it is then defined, and the dtypes.
    other_builds: tuple[tuple[str, bool, tuple[str, ...]], ...] = ()


class Site(NamedTuple):
    """A statement that raises."""

    quote: Quote
    end_line: int
    function: Node | None
    needs: str = ""  # a check's condition
    under: tuple[str, ...] = ()  # the branches around it, outermost first
    values: tuple[tuple[str, str], ...] = ()  # its expressions, each with what the message printed for it
    text_in: Cited | None = None  # the macro, constant or statement that has its words, if it has not
    named_by: tuple[Cited, ...] = ()  # callers that pass it a word of the message
    device: str | None = None
    operators: tuple[str, ...] = ()  # given when there are several sites
    switch: Switch | None = None
    library: str | None = None  # `needs` is a call of this vendor's, whose status is checked
    is_reworded: bool = False  # its text is only close to the message


class Evidence(StrEnum):
    """What chose among sites."""

    LOCATION = auto()
    FRAMES = auto()
    EXCEPTION = auto()
    DEVICE = auto()
    NAMES = auto()
    EVALUATION = auto()
    ROUTE = auto()


class SymptomKind(StrEnum):
    ASYNCHRONOUS = auto()
    WATCHDOG = auto()
    HANDLE = auto()
    LIBRARY = auto()  # a vendor's call failed as it ran, which may be an earlier kernel's doing
    PEER = auto()
    RELAYED = auto()


class Symptom(NamedTuple):
    """An error that only shows that something else went wrong."""

    kind: SymptomKind
    settings: tuple[str, ...] = ()  # environment variables or tools for the next run


class MissingKernel(NamedTuple):
    operator: str
    key: str
    table: DispatchTable | None  # None if the operator is not in these trees
    served: tuple[str, ...] = ()


class MissingDtype(NamedTuple):
    label: str
    dtype: str
    generated: Formula | None = None  # the schema entry that a generator writes the switch from


class MissingDerivative(NamedTuple):
    name: str
    file: str  # of the formulas
    is_forward: bool
    is_refused: bool  # an entry marks it as not implemented
    formulas: tuple[Formula, ...]
    lacking: tuple[Node, ...]
    is_operator: bool


class UnfitArguments(NamedTuple):
    """A binding's parser refused the call."""

    function: str


class Mismatch(StrEnum):
    """Why a symbol is undefined."""

    RELEASE = auto()
    WANTS_NEW_ABI = auto()
    WANTS_OLD_ABI = auto()
    NOT_LOADED = auto()
    FOREIGN = auto()


class UndefinedSymbol(NamedTuple):
    wanted: str  # demangled
    qualified: str
    needed_by: str
    here: tuple[Node, ...]
    mismatches: tuple[Mismatch, ...]
    library: str | None = None


Cause = MissingKernel | MissingDtype | MissingDerivative | UnfitArguments | UndefinedSymbol


class Diagnosis(NamedTuple):
    exception: str = ""
    message: str = ""  # empty for a stack alone
    user_frame: Frame | None = None
    operator: Node | None = None
    sites: tuple[Site, ...] = ()  # likeliest first; with several, the clues do not decide
    more_sites: int = 0
    is_sure: bool = False  # there is one site, and no unread source could have another
    evidence: tuple[Evidence, ...] = ()
    call: str | None = None  # a described call that fails at that site in the same way
    route: Graph | None = None  # from the pasted line
    reach: Reach | None = None  # when no line was pasted
    cause: Cause | None = None
    symptom: Symptom | None = None
    named: tuple[Name | Symbol, ...] = ()  # what the message names
    python_frames: tuple[Frame | Fold, ...] = ()  # outermost first
    native_frames: tuple[Frame | Fold, ...] = ()  # innermost first
    other_release: str | None = None  # the paste's, if it is not the tree's
    foreign_file: str | None = None  # the paste says it was raised there, and the trees have no such file
    lacks_source: bool = False
    stack_setting: str | None = None  # makes the framework print where it raised


Answer = Diagnosis | Line | Name | Type | Symbol | Rows
