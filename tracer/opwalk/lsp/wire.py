"""Between opwalk's records and the protocol's: addresses, and columns in the units that the editor counts."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from lsprotocol import types
from pygls.workspace import PositionCodec

from opwalk.base.editing import Link, Spot, Symbol
from opwalk.base.findings import Finding, Severity
from opwalk.base.model import NodeKind

_KINDS = {
    NodeKind.OPERATOR: types.SymbolKind.Operator,
    NodeKind.STUB: types.SymbolKind.Interface,
}


def path_of(uri: str, language: str | None = None) -> Path | None:
    """Python that is in no file, such as a new buffer or a notebook's cell, gets a name of its own."""
    address = urlsplit(uri)
    if address.scheme == "file":
        path = unquote(address.path, errors="surrogateescape")
        return None if "\0" in path else Path(path)
    return Path(f"{quote(uri, safe='')}.py") if language == "python" else None


class Wire:
    def __init__(self, codec: PositionCodec, uris: Mapping[Path, str]) -> None:
        """`uris` are those of the open documents, as the editor spells them."""
        self._codec, self._uris = codec, uris

    def path(self, uri: str) -> Path | None:
        return next((path for path, known in self._uris.items() if known == uri), None) or path_of(uri)

    def uri(self, path: Path) -> str:
        return self._uris.get(path) or path.as_uri()

    def column(self, line: str, position: types.Position) -> int:
        return self._codec.position_from_client_units(
            [f"{line}\n"], types.Position(0, position.character)
        ).character

    def range(self, spot: Spot) -> types.Range:
        start, end = (self._codec.client_num_units(spot.text[:column]) for column in (spot.start, spot.end))
        return types.Range(types.Position(spot.line - 1, start), types.Position(spot.line - 1, end))

    def location(self, spot: Spot) -> types.Location:
        return types.Location(self.uri(spot.path), self.range(spot))

    def item(self, symbol: Symbol, keys: tuple[str, ...] = ()) -> types.CallHierarchyItem:
        node, spot, last_line = symbol
        return types.CallHierarchyItem(
            name=node.name if node else spot.path.name,
            kind=_KINDS.get(node.kind, types.SymbolKind.Function) if node else types.SymbolKind.File,
            uri=self.uri(spot.path),
            range=types.Range(types.Position(spot.line - 1, 0), types.Position(last_line, 0)),
            selection_range=self.range(spot),
            detail=", ".join([node.kind, *keys]) if node else None,
            data=node and node.id,
        )

    def incoming(self, link: Link) -> types.CallHierarchyIncomingCall:
        return types.CallHierarchyIncomingCall(
            self.item(link.symbol, link.keys), [*map(self.range, link.sites)]
        )

    def outgoing(self, link: Link) -> types.CallHierarchyOutgoingCall:
        return types.CallHierarchyOutgoingCall(
            self.item(link.symbol, link.keys), [*map(self.range, link.sites)]
        )

    def information(self, symbol: Symbol) -> types.SymbolInformation:
        item = self.item(symbol)
        return types.SymbolInformation(
            self.location(symbol.spot), item.name, item.kind, container_name=item.detail
        )

    def diagnostic(self, finding: Finding, spot: Spot) -> types.Diagnostic:
        is_error = finding.severity == Severity.ERROR
        severity = types.DiagnosticSeverity.Error if is_error else types.DiagnosticSeverity.Warning
        return types.Diagnostic(self.range(spot), finding.message, severity, finding.rule, source="opwalk")
