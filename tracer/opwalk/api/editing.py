"""An editor's questions. Each takes the text of the open documents, which may be ahead of the snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opwalk.api.index import Index
from opwalk.base.editing import Cursor, Documents, Jump, Link, Spot, Summary, Symbol
from opwalk.base.findings import Finding
from opwalk.base.names import last_part
from opwalk.features.editor import hierarchy
from opwalk.features.editor.mentions import mention_at
from opwalk.features.editor.navigation import Navigation, Routes
from opwalk.features.editor.texts import IndexedFiles, Texts


class Navigator:
    """It follows routes on `device`, or else on the framework's most usual ones."""

    def __init__(self, index: Index, device: str | None = None) -> None:
        self.index = index
        rules = index._framework.query
        devices = [checked] if (checked := rules.checked_device(device)) else rules.usual_devices
        self._files = IndexedFiles(index._store)
        self._routes = Routes(lambda node, on: index.trace(node, device=on), devices)

    @contextmanager
    def _texts(self, documents: Documents) -> Iterator[Texts]:
        with self.index._asking():
            yield Texts(self._files, documents)

    def line(self, documents: Documents, path: Path, number: int) -> str:
        """Empty unless the file is open or indexed."""
        with self._texts(documents) as texts:
            return "".join(texts.lines(path)[number - 1 : number])

    def jump(self, documents: Documents, cursor: Cursor, kind: Jump) -> list[Spot]:
        with self._texts(documents) as texts:
            mention = mention_at(texts, cursor)
            return Navigation(texts, self._routes, mention).jump(kind) if mention else []

    def summary(self, documents: Documents, cursor: Cursor) -> Summary | None:
        with self._texts(documents) as texts:
            mention = mention_at(texts, cursor)
            return mention and Navigation(texts, self._routes, mention).summary()

    def symbols_at(self, documents: Documents, cursor: Cursor) -> list[Symbol]:
        with self._texts(documents) as texts:
            mention = mention_at(texts, cursor)
            found = (hierarchy.symbol_of(texts, node) for node in (mention.nodes if mention else ()))
            return [symbol for symbol in found if symbol]

    def symbols_like(self, documents: Documents, text: str, limit: int) -> list[Symbol]:
        with self._texts(documents) as texts:
            found = (hierarchy.symbol_of(texts, node) for node in self.index.search(text, limit=limit))
            return [symbol for symbol in found if symbol]

    def callers(self, documents: Documents, identifier: str) -> list[Link]:
        with self._texts(documents) as texts:
            return hierarchy.callers(texts, self.index.node(identifier))

    def callees(self, documents: Documents, identifier: str) -> list[Link]:
        with self._texts(documents) as texts:
            return hierarchy.callees(texts, self.index.node(identifier))

    def spot_of(self, documents: Documents, finding: Finding) -> Spot:
        with self._texts(documents) as texts:
            return texts.spot(finding.place, [last_part(finding.symbol)], reach=1)
