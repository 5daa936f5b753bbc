"""What the explorer can do, as data: the key bindings, the palette and the help are all made from it."""

from typing import NamedTuple

from textual.binding import Binding, BindingType

from opwalk.base.profile import TABLES


class Action(NamedTuple):
    name: str
    keys: str
    summary: str

    @property
    def first_key(self) -> str:
        return self.shown_keys.partition(" ")[0]

    @property
    def shown_keys(self) -> str:
        return " ".join(_KEY_NAMES.get(key, key) for key in self.keys.split(",")[:2])


_KEY_NAMES = {
    "slash": "/",
    "colon": ":",
    "question_mark": "?",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "escape": "esc",
}
GROUPS = {
    "Ask": (
        Action("search", "slash", "Search for a name, or paste what confuses you"),
        Action("edit_call", "a", "Alter the call, or what is assumed about it"),
        Action("why", "W", "Why does the call get here, or why not?"),
        Action("trace_here", "f", "Trace from this line"),
        Action("next_device", "d", "Switch device"),
        Action("backward", "b", "Switch between forward and backward"),
        Action("callers", "c", "Flip to this line's callers, and back"),
        Action("plumbing", "p", "Show or hide generated plumbing"),
        Action("evidence", "w", "Switch between the definition and the line behind the hop"),
        Action("explain_line", "x", "Explain the source line"),
        Action("history(-1)", "left_square_bracket,backspace,alt+left", "Go back"),
        Action("history(1)", "right_square_bracket,alt+right", "Go forward"),
    ),
    "Run": (
        Action("app.run_code", "r", "Run a statement, or open a recording or a profiler's trace"),
        Action("step(1)", "n", "Step to the next event"),
        Action("step(-1)", "N", "Step to the previous event"),
        Action("app.save_recording", "s", "Save the recording"),
        Action("forget_run", "u", "Stop marking what ran in other chains"),
    ),
    "In a profile": (
        *(Action(f"table({name!r})", str(key), f"Show all {name}") for key, name in enumerate(TABLES, 1)),
        Action("table(None)", "0", "Show the top of each table"),
        Action("sort", "o", "Sort in the next order"),
    ),
    "Take away": (
        Action("edit", "e", "Open in $EDITOR at this line"),
        Action("copy_location", "y", "Copy the location"),
        Action("copy_chain", "Y", "Copy the chain as Markdown"),
    ),
    "The app": (
        Action("zoom", "z", "Fill the screen with this pane, and back"),
        Action("app.switch_theme", "t", "Switch between light and dark"),
        Action("app.reindex", "R", "Bring the index up to date"),
        Action("cancel", "escape", "Cancel the work in progress"),
        Action("app.command_palette", "colon,ctrl+p", "List every command"),
        Action("app.help", "question_mark,f1", "Help"),
        Action("app.quit", "q,ctrl+q", "Quit"),
    ),
}
ACTIONS = tuple(action for group in GROUPS.values() for action in group)
MOVES = (
    ("↑ ↓  k j", "Walk the chain; the source follows"),
    ("→ l  enter", "Open a branch ▸, or unfold the side calls +N"),
    ("← h", "Fold, or go up to where the branch starts"),
    ("g G  pgup pgdn", "First and last line; a page up or down"),
    ("tab", "Next pane: details, then source, where enter follows a call"),
    ("mouse", "Click to go to a line, again to open it; the wheel scrolls"),
)


# The bottom line's words for the actions most worth knowing, in the order that they earn a place.
HINTS = {
    "search": "search",
    "edit_call": "alter call",
    "why": "why not",
    "step(1)": "step",
    "sort": "sort",
    "next_device": "device",
    "backward": "backward",
    "callers": "callers",
    "app.run_code": "run",
    "history(-1)": "back",
    "trace_here": "from here",
    "plumbing": "plumbing",
    "explain_line": "explain",
    "edit": "edit",
    "zoom": "zoom",
    "app.help": "help",
    "app.quit": "quit",
}


def bindings() -> list[BindingType]:
    return [Binding(action.keys, action.name) for action in ACTIONS]
