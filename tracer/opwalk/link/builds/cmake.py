"""Follows a tree's CMake files for every configuration at once. A path starts with "/" at the tree's top."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from opwalk.base import limits
from opwalk.base.logic import ALWAYS, NEVER, Condition
from opwalk.files.listing import CMAKE_FILE
from opwalk.link.builds.cmake_values import Test, Value, Variables, plain, within
from opwalk.link.builds.module import Listed, Module
from opwalk.read.builds.facts import UNKNOWN, Command, ModuleKind, unknown

_BLOCKS = frozenset({"if", "foreach", "while", "function", "macro", "block"})
_MAKES_MODULE = re.compile(r"(pybind11|nanobind)_add_module|python\d?_add_library")
_MAKES_OTHER = re.compile(r"((cuda|hip|sycl)_)?add_(library|executable)")
_KEYWORD = re.compile(r"[A-Z][A-Z_\d]*")
_OBJECTS = re.compile(r"\$<TARGET_OBJECTS:(.*)>")
# Commands that compute a variable, with its place among their arguments.
_COMPUTING = {"math": 1, "get_filename_component": 0, "get_property": 0, "get_target_property": 0}
_COMPUTING |= {"string": -1, "separate_arguments": 0, "aux_source_directory": 1}
_MATTERS = re.compile(
    rf"{_MAKES_MODULE.pattern}|{_MAKES_OTHER.pattern}|{'|'.join(_COMPUTING)}|return|break|continue|foreach|message"
    r"|add_(subdirectory|definitions|compile_\w+)|include|target_(sources|link_libraries|compile_\w+)"
    r"|set_target_properties|project|option|(un)?set|list|file|cmake_parse_arguments"
)
_OPTION = re.compile(r'"?-(?!D)')
_SCOPES = ("PUBLIC", "PRIVATE", "INTERFACE")
_DEEPEST = 24


class _Block(NamedTuple):
    """A command, and for one that opens a block, each of its arms with what stands in it."""

    command: Command
    arms: list[tuple[Command, list["_Block"]]]


def run_cmake(files: Mapping[str, Sequence[Command]]) -> tuple[list[Module], list[Condition]]:
    """What they make, and the configurations that they refuse."""
    modules: list[Module] = []
    refused: list[Condition] = []
    unread = {path for path in files if posixpath.basename(path) == CMAKE_FILE}
    # One that no other file adds is a project of its own.
    for path in sorted(unread, key=lambda path: (path.count("/"), path)):
        if path in unread:
            project = _Project(files, unread, posixpath.dirname(f"/{path}"))
            modules += project.finished()
            refused += project.refused
    return modules, refused


def _blocks(commands: Sequence[Command]) -> list[_Block]:
    top = _Block(Command("", ()), [(Command("", ()), [])])
    opened = [top]
    for command in commands:
        if command.name in ("elseif", "else"):
            opened[-1].arms.append((command, []))
        elif command.name.removeprefix("end") == opened[-1].command.name and command.name.startswith("end"):
            opened.pop()
        else:
            block = _Block(command, [(command, [])] if command.name in _BLOCKS else [])
            opened[-1].arms[-1][1].append(block)
            opened += [block] if block.arms else []
    return top.arms[0][1]


class _Project:
    def __init__(self, files: Mapping[str, Sequence[Command]], unread: set[str], top: str) -> None:
        self.refused: list[Condition] = []
        self._files = files
        self._top = posixpath.join(top, CMAKE_FILE).lstrip("/")
        self._unread = unread
        self._targets: dict[str, list[Module]] = {}
        self._links: list[tuple[Module, Listed]] = []
        self._public: dict[Module, Value] = {}  # the definitions that a target hands to those that link it
        self._folder_defines: list[tuple[str, Listed]] = []
        self._functions: dict[str, _Block] = {}
        self._scopes = [Variables({"CMAKE_SOURCE_DIR": plain(top), "PROJECT_SOURCE_DIR": plain(top)}, set())]
        self._folder = self._script = ""
        self._when = ALWAYS
        self._continued = NEVER
        self._steps = self._depth = 0
        self._enter(top)

    @property
    def _variables(self) -> Variables:
        return self._scopes[-1]

    def finished(self) -> list[Module]:
        modules = [module for namesakes in self._targets.values() for module in namesakes]
        for module, link in self._links:
            module.links += [(other, link.condition) for other in self._targets.get(link.text, ())]
        for module in modules:
            script = f"/{module.script}"
            module.defines += [
                d for top, d in self._folder_defines if script.startswith(top.rstrip("/") + "/")
            ]
            for other, when in module.reached().items():
                module.defines += within(self._public.get(other, []), when)
        return modules

    def _enter(self, folder: str) -> None:
        outer = self._folder, self._script
        self._folder, self._script = folder, posixpath.join(folder, CMAKE_FILE).lstrip("/")
        self._unread.discard(self._script)
        self._scopes.append(self._variables.inner())
        self._variables.values["CMAKE_CURRENT_SOURCE_DIR"] = plain(folder)
        self._include(self._script)
        self._scopes.pop()
        self._folder, self._script = outer

    def _include(self, path: str) -> None:
        outer = self._variables.values.get("CMAKE_CURRENT_LIST_DIR", [])
        self._variables.values["CMAKE_CURRENT_LIST_DIR"] = plain(posixpath.dirname(f"/{path}"))
        self._run_apart(_blocks(self._files.get(path, ())))
        self._variables.values["CMAKE_CURRENT_LIST_DIR"] = outer

    def _run_apart(self, blocks: list[_Block]) -> None:
        """As far as a `return` reaches."""
        when = self._when
        self._depth += 1
        if self._depth <= _DEEPEST:
            self._run(blocks)
        self._depth -= 1
        self._when = when

    def _run(self, blocks: list[_Block]) -> None:
        for block in takewhile(lambda _: self._when is not NEVER, blocks):
            self._steps += 1
            if self._steps > limits.BUILD_STEPS:
                raise TimeoutError
            name, written = block.command
            if name in ("if", "while"):
                self._fork(block)
            elif name == "block":
                self._run(block.arms[0][1])
            elif name in ("function", "macro"):
                self._functions[written[0].lower() if written else ""] = block
            elif name in self._functions or _MATTERS.fullmatch(name):
                # Lists of compiler options are long, and say nothing of what is built.
                kept = (each for each in written if name not in ("set", "list") or not _OPTION.match(each))
                arguments = [item for argument in kept for item in self._variables.expanded(argument)]
                self._command(block, [a for a in arguments if a.condition & self._when is not NEVER])

    def _fork(self, block: _Block) -> None:
        untaken, after = self._when, NEVER
        for (name, words), body in block.arms:
            holds = ALWAYS if name == "else" else Test(self._variables, words).holds()
            self._when, untaken = untaken & holds, untaken & ~holds
            self._run(body)
            after |= self._when
        self._when = after | untaken

    def _command(self, block: _Block, arguments: Value) -> None:
        name, words = block.command.name, [argument.text for argument in arguments]
        if name in self._functions:
            self._call(self._functions[name], arguments)
        elif name in ("return", "break", "continue"):
            self._continued |= NEVER if name == "return" else self._when
            self._when = NEVER
        elif not words:
            return
        elif name == "foreach":
            self._loop(words[0], arguments[1:], block.arms[0][1])
        elif name == "message" and words[0] in ("FATAL_ERROR", "SEND_ERROR") and self._when is not ALWAYS:
            self.refused.append(self._when)
        elif name == "add_subdirectory":
            self._enter(self._absolute(words[0]))
        elif name == "include":
            named = (path for path in self._files if posixpath.basename(path) == f"{words[0]}.cmake")
            self._include(next(named, self._absolute(words[0]).lstrip("/")))
        elif _MAKES_MODULE.fullmatch(name) or _MAKES_OTHER.fullmatch(name):
            self._add_target(name, words, arguments[1:])
        elif name in ("add_definitions", "add_compile_definitions", "add_compile_options"):
            defines = within(_defines(arguments, are_flags=name != "add_compile_definitions"), self._when)
            self._folder_defines += [(self._folder, define) for define in defines]
        elif name.startswith(("target_", "set_target_")):
            for module in self._targets.get(words[0], ()):
                self._change_target(module, name, within(arguments[1:], self._when))
        else:
            self._assignment(name, words, arguments)

    def _assignment(self, name: str, words: list[str], arguments: Value) -> None:
        variables, when = self._variables, self._when
        if name == "project":
            for variable in ("PROJECT_SOURCE_DIR", f"{words[0]}_SOURCE_DIR"):
                variables.set(variable, plain(self._folder), when)
            variables.set("PROJECT_NAME", arguments[:1], when)
        elif name == "set" and "PARENT_SCOPE" in words:
            self._scopes[-2].set(words[0], arguments[1:-1], when)
        elif name == "option" or (
            name == "set" and "CACHE" in words and not {"FORCE", "INTERNAL"} & {*words}
        ):
            variables.values.setdefault(words[0], variables.get(words[0]))
        elif name in ("set", "unset"):
            variables.set(words[0], list(takewhile(lambda item: item.text != "CACHE", arguments[1:])), when)
        elif name == "list" and len(words) > 1:
            self._change_list(words[0], words[1], arguments[2:])
        elif name == "file" and words[0].startswith("GLOB") and len(words) > 1:
            variables.set(words[1], list(self._globbed(words[0], arguments[2:])), when)
        elif name == "cmake_parse_arguments":
            self._parse_arguments(words)
        elif name in _COMPUTING and len(words) > 1:
            variable = words[1 if words[0] in ("APPEND", "PREPEND") else _COMPUTING[name]]
            variables.set(variable, plain(unknown(variable)), when)

    def _change_list(self, action: str, name: str, items: Value) -> None:
        value = self._variables.values.get(name, [])
        words = [item.text for item in items]
        if action in ("APPEND", "PREPEND", "INSERT"):
            self._variables.values[name] = value + within(items[action == "INSERT" :], self._when)
            return
        if action == "REMOVE_ITEM":
            value = value + [item._replace(is_removed=True) for item in items]
        elif action == "TRANSFORM" and len(words) == 2 and words[0] == "PREPEND":
            value = [item._replace(text=words[1] + item.text) for item in value]
        elif action in ("LENGTH", "GET", "FIND", "JOIN", "SUBLIST") and words:
            name, value = words[-1], plain(unknown(words[-1]))
        elif action not in ("REMOVE_DUPLICATES", "SORT", "REVERSE"):
            value = value + plain(unknown(name))
        self._variables.set(name, value, self._when)

    def _globbed(self, mode: str, arguments: Value) -> Iterator[Listed]:
        for before, item in zip([*plain(""), *arguments], arguments, strict=False):
            if not _KEYWORD.fullmatch(item.text) and before.text not in ("RELATIVE", "LIST_DIRECTORIES"):
                folder, name = posixpath.split(self._absolute(item.text))
                yield item._replace(text=posixpath.join(folder, "**" * (mode == "GLOB_RECURSE"), name))

    def _loop(self, name: str, items: Value, body: list[_Block]) -> None:
        words = [item.text for item in items[:2]]
        if words == ["IN", "LISTS"]:
            items = [item for listed in items[2:] for item in self._variables.get(listed.text)]
        elif words == ["IN", "ITEMS"]:
            items = items[2:]
        elif words[:1] in (["IN"], ["RANGE"]):
            items = plain(unknown(name))
        outer = self._continued
        for item in items:
            before, self._continued = self._when, NEVER
            self._when &= item.condition
            # The body would take a pattern for one file.
            self._variables.values[name] = plain(
                unknown(name) if "*" in item.text or item.is_removed else item.text
            )
            self._run(body)
            self._when |= self._continued | (before & ~item.condition)
        self._continued = outer

    def _call(self, function: _Block, arguments: Value) -> None:
        kind, (_, *parameters) = function.command
        if kind == "function":
            self._scopes.append(self._variables.inner())
        values = self._variables.values
        values |= {name: arguments[at : at + 1] for at, name in enumerate(parameters)}
        values |= {f"ARGV{at}": [argument] for at, argument in enumerate(arguments[:10])}
        values |= {"ARGV": arguments, "ARGN": arguments[len(parameters) :]}
        self._run_apart(function.arms[0][1])
        if kind == "function":
            self._scopes.pop()

    def _parse_arguments(self, words: list[str]) -> None:
        """The keywords are the words in capitals that the function was not itself given."""
        values = self._variables.values
        is_indexed = words[0] == "PARSE_ARGV" and len(words) > 2
        prefix, *rest = words[2:] if is_indexed else words
        given = (
            values.get("ARGV", [])[int(words[1]) :]
            if is_indexed and words[1].isdecimal()
            else values.get("ARGN", [])
        )
        keywords = rest if is_indexed else rest[: len(rest) - len(within(given, self._when))]
        parsed: dict[str, Value] = {keyword: [] for keyword in (*keywords, "UNPARSED_ARGUMENTS")}
        present: dict[str, Condition] = {}
        current = "UNPARSED_ARGUMENTS"
        for item in given:
            if item.text in keywords:
                current = item.text
                present[current] = present.get(current, NEVER) | item.condition
            else:
                parsed[current].append(item)
        for keyword, value in parsed.items():
            is_flag = not value and keyword in present
            values[f"{prefix}_{keyword}"] = [Listed("TRUE", present[keyword])] if is_flag else value

    def _add_target(self, command: str, words: list[str], arguments: Value) -> None:
        if "IMPORTED" in words:
            return
        if "ALIAS" in words:
            arguments = plain(f"$<TARGET_OBJECTS:{words[-1]}>")
        kind = ModuleKind.SHARED
        if command.endswith("executable"):
            kind = ModuleKind.PROGRAM
        elif {"STATIC", "OBJECT", "INTERFACE", "ALIAS"} & {*words}:
            kind = ModuleKind.PART
        elif _MAKES_MODULE.fullmatch(command) or "MODULE" in words:
            kind = ModuleKind.PYTHON
        module = Module(words[0], kind, self._script, self._top, self._when)
        self._targets.setdefault(words[0], []).append(module)
        self._change_target(module, "target_sources", arguments)

    def _change_target(self, module: Module, command: str, arguments: Value) -> None:
        words = [argument.text for argument in arguments]
        if command == "target_sources":
            for item in arguments:
                if objects := _OBJECTS.fullmatch(item.text):
                    self._links.append((module, item._replace(text=objects[1])))
                elif "$<" in item.text:
                    module.sources.append(item._replace(text=unknown(item.text)))
                elif "." in item.text or UNKNOWN in item.text or "*" in item.text:
                    module.sources.append(item._replace(text=self._absolute(item.text).lstrip("/")))
        elif command == "target_link_libraries":
            self._links += [(module, item) for item in arguments]
        elif command in ("target_compile_definitions", "target_compile_options"):
            defines = list(_defines(arguments, are_flags=command == "target_compile_options"))
            module.defines += defines
            if {"PUBLIC", "INTERFACE"} & {*words}:
                self._public.setdefault(module, []).extend(defines)
        elif command == "set_target_properties" and "OUTPUT_NAME" in words[:-1]:
            names = arguments[words.index("OUTPUT_NAME") + 1 :]
            if UNKNOWN not in names[0].text and module.condition & ~names[0].condition is NEVER:
                module.name = names[0].text

    def _absolute(self, path: str) -> str:
        return "/" + posixpath.normpath(posixpath.join(self._folder, path)).lstrip("/")


def _defines(arguments: Value, *, are_flags: bool) -> Iterator[Listed]:
    for item in arguments:
        if item.text.startswith(("-D", "/D")):
            yield item._replace(text=item.text[2:])
        elif not are_flags and item.text.partition("=")[0].isidentifier() and item.text not in _SCOPES:
            yield item
