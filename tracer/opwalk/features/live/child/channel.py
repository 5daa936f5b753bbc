"""The child's end of the run's folder: a request to read, a log to write, replies to wait for."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any


class Channel:
    def __init__(self, folder: str, own_code: tuple[str, ...]) -> None:
        """Frames from the folders `own_code` are never shown."""
        self.folder, self.own_code = folder, own_code
        with open(self.path("request"), encoding="ascii") as stream:
            self.request: dict[str, Any] = json.load(stream)
        self.log = os.open(self.path("log"), os.O_WRONLY | os.O_APPEND)
        self._owner = os.getpid()
        self._own_path = list(sys.path)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @property
    def forked(self) -> bool:
        return os.getpid() != self._owner

    @contextlib.contextmanager
    def own_imports(self) -> Iterator[None]:
        """What is imported for opwalk's sake does not come from the program's folder."""
        programs, sys.path = sys.path, list(self._own_path)
        try:
            yield
        finally:
            sys.path = programs

    def send(self, kind: str, *fields: object) -> None:
        if not self.forked:
            os.write(self.log, json.dumps([kind, *fields]).encode() + b"\n")

    def ask(self, kind: str, *fields: object) -> Any:
        self.send(kind, *fields)
        reply = self.path("reply")
        while not os.path.exists(reply):
            time.sleep(0.002)
        with open(reply, encoding="ascii") as stream:
            answer = json.load(stream)
        os.remove(reply)
        return answer
