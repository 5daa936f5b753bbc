"""How much of each limit in docs/limits.md a source tree needs: python benchmarks/limits.py TREE"""

import sys
import time
from pathlib import Path
from typing import Any

import yaml

from opwalk import open_index
from opwalk.base import limits
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.read.cpp import body, reader
from opwalk.read.cpp.macros import Expander
from opwalk.read.cpp.scanner import scan
from opwalk.store.database import index_path
from opwalk.store.jobs import Setting, Task, Worker

FIRST_DEPTH_TRIED = 40  # too low a limit is an error in derivatives.yaml
needs: dict[str, tuple[float, str]] = {}
current = ""


def note(name: str, amount: float) -> None:
    needs[name] = max(needs.get(name, (0, "")), (amount, current))


class WatchedExpander(Expander):
    def expand(self, text: str, line: int = 1, active: frozenset[str] = frozenset(), depth: int = 0) -> str:
        note("MACRO_DEPTH", depth)
        code = super().expand(text, line, active, depth)
        if not depth:
            note("MACRO_OUTPUT_CHARS", limits.MACRO_OUTPUT_CHARS - self._characters_left)
            note("MACRO_EXPANSIONS", limits.MACRO_EXPANSIONS - self._expansions_left)
            for found in scan(code):
                note("SCOPE_DEPTH", found.scope.name.count("::") + 1 + found.scope.anonymous)
                note("DECLARATION_CHARS", len(found.head))
        return code


def timed(name: str, function: Any, *arguments: object) -> Any:
    start = time.process_time()
    result = function(*arguments)
    note(name, round(time.process_time() - start, 3))
    return result


def note_yaml(text: str) -> None:
    depth = size = 0
    for event in yaml.parse(text):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        size += 1 + len(getattr(event, "value", ""))
        note("YAML_DEPTH", depth)
    note("YAML_SIZE", size)


def note_body_depth(worker: Worker, task: Task) -> None:
    """The readers do not report their depth, so find the lowest limit that changes nothing."""
    allowed, warnings = limits.BODY_DEPTH, worker.read(task).warnings
    limits.BODY_DEPTH = int(needs.get("BODY_DEPTH", (FIRST_DEPTH_TRIED, ""))[0])
    while worker.read(task).warnings != warnings:
        limits.BODY_DEPTH += 1
    note("BODY_DEPTH", limits.BODY_DEPTH)
    limits.BODY_DEPTH = allowed


def main(root: Path) -> None:
    global current
    with open_index(root) as index:
        sources, store = index._store.sources, index._store
        files = dict(store._connections[0].execute("SELECT id, path FROM files"))
    parse = vars(body)["parse_cpp"]
    vars(body)["parse_cpp"] = lambda *arguments: timed("BODY_SECONDS", parse, *arguments)
    vars(reader)["Expander"] = WatchedExpander
    worker = Worker(Setting(sources[0], store.rules, [index_path(sources)]))
    for file, path in files.items():
        current = path
        data = read_source(sources[0].tree.root, current)
        note("FILE_BYTES", len(data))
        if current.endswith(".yaml"):
            note_yaml(decode(data))
        for job in (worker.read, worker.link, worker.raises):
            timed("FILE_SECONDS", job, Task(file, current, "module"))
        note_body_depth(worker, Task(file, current, "module"))
    for name, (amount, path) in sorted(needs.items()):
        print(f"{name:20} limit {getattr(limits, name):>12,}  needed {amount:>10,}  {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
