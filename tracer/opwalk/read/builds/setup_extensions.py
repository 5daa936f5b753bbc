"""The extensions that a setup.py makes, with their sources and macros in each configuration."""

import ast
import posixpath
import warnings
from collections.abc import Iterator
from itertools import islice, product

from opwalk.base.logic import (
    Case,
    Condition,
    bounded,
)
from opwalk.read.builds.facts import BuildScript, Extension, Item
from opwalk.read.builds.setup_script import Script
from opwalk.read.builds.setup_values import (
    Items,
    Made,
    as_text,
    entries_of,
)

_MOST_CASES = 4096


def read_setup(path: str, text: str) -> BuildScript:
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text.replace("\0", "\\0"))
    script = Script(path)
    with bounded():
        script.block(module.body)
    extensions = (extension for made in script.made for extension in _extensions(made, script.folder))
    return BuildScript(0, path, tuple(extensions), tuple(map(_cases, script.refused)))


def _cases(condition: Condition) -> tuple[Case, ...]:
    cases = tuple(islice(condition.cases(), _MOST_CASES + 1))
    if len(cases) > _MOST_CASES:
        raise TimeoutError
    return cases


def _storable(value: object) -> str:
    return as_text(value).encode(errors="replace").decode()


def _extensions(made: Made, folder: str) -> Iterator[Extension]:
    def from_top(value: object) -> str:
        return posixpath.normpath(posixpath.join(folder, _storable(value))).lstrip("/")

    listed = entries_of(made.arguments["sources"])
    sources = tuple(Item(from_top(e.value), _cases(e.condition), e.is_removed) for e in listed)
    defines = tuple(Item(_storable(text), _cases(when)) for text, when in _defines(made))
    for name, condition in made.arguments.get("name", ()):
        yield Extension(_storable(name), _cases(condition & made.condition), sources, defines)


def _defines(made: Made) -> Iterator[tuple[str, Condition]]:
    for macro in entries_of(made.arguments.get("define_macros", [])):
        if isinstance(macro.value, Items):
            for (name, named), (value, valued) in product(macro.value.at(0), macro.value.at(1)):
                text = as_text(name) if value is None else f"{as_text(name)}={as_text(value)}"
                yield text, macro.condition & named & valued
    pending, seen = list(made.arguments.get("extra_compile_args", [])), set()
    for value, condition in pending:
        if isinstance(value, Items) and (value, condition) not in seen:
            seen.add((value, condition))
            pending += [(e.value, e.condition & condition) for e in value.entries if not e.is_removed]
        elif isinstance(value, str) and value.startswith(("-D", "/D")):
            yield value[2:], condition
