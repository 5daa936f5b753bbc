"""The protocol's methods, each handed to the door."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcParseError
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from opwalk.api.editing import Navigator
from opwalk.api.serving import Snapshots
from opwalk.base.editing import Cursor, Documents, Jump
from opwalk.lsp.session import Session
from opwalk.lsp.wire import Wire, path_of
from opwalk.view.hover import hover_markdown

Answer = TypeVar("Answer")
_JUMPS = {
    types.TEXT_DOCUMENT_DEFINITION: Jump.DEFINITION,
    types.TEXT_DOCUMENT_IMPLEMENTATION: Jump.IMPLEMENTATION,
    types.TEXT_DOCUMENT_DECLARATION: Jump.DECLARATION,
    types.TEXT_DOCUMENT_REFERENCES: Jump.REFERENCES,
}
_MOST_SYMBOLS = 30


class _Protocol(LanguageServerProtocol):
    """pygls drops a message that it cannot read, which would leave the editor waiting for a reply."""

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "method" in data and isinstance(data.get("id"), int | str):
                self.refuse(data["id"], JsonRpcInvalidParams())
            raise

    def refuse(self, identifier: int | str | None, error: JsonRpcException) -> None:
        said = {"code": error.code, "message": error.message}
        self._send_data({"jsonrpc": self.VERSION, "id": identifier, "error": said})

    @property
    def was_left_hanging(self) -> bool:
        return not self._shutdown


class Server(LanguageServer):
    protocol: _Protocol

    def __init__(self, snapshots: Snapshots, device: str | None, version: str) -> None:
        # Whole texts: pygls applies a change to the wrong line after a form feed or a line separator.
        super().__init__("opwalk", version, types.TextDocumentSyncKind.Full, protocol_cls=_Protocol)
        self.exit_code = 0
        self._session = Session(self, snapshots, device)
        self._follow_editor()
        for method, kind in _JUMPS.items():
            self._offer_jump(method, kind)
        self._offer_hover()
        self._offer_symbols()

    def report_server_error(self, error: Exception, source: Any) -> None:
        """pygls has logged it to standard error."""
        if isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
            self.protocol.refuse(None, JsonRpcParseError())

    async def _at(
        self, params: Any, question: Callable[[Navigator, Documents, Cursor, Wire], Answer]
    ) -> Answer | None:
        def at_cursor(navigator: Navigator, documents: Documents, wire: Wire) -> Answer | None:
            if (path := wire.path(params.text_document.uri)) is None:
                return None
            line = params.position.line + 1
            column = wire.column(navigator.line(documents, path, line), params.position)
            return question(navigator, documents, Cursor(path, line, column), wire)

        return await self._session.ask(at_cursor)

    def _follow_editor(self) -> None:
        @self.feature(types.INITIALIZE)
        def initialize(params: types.InitializeParams) -> None:
            """Trees are found from the current folder, and an editor may start a server anywhere."""
            folders = [folder.uri for folder in params.workspace_folders or ()]
            if root := path_of(params.root_uri or next(iter(folders), "")):
                with suppress(OSError):
                    os.chdir(root)

        @self.feature(types.INITIALIZED)
        def initialized(params: types.InitializedParams) -> None:
            self._session.start()

        @self.feature(types.TEXT_DOCUMENT_DID_SAVE)
        def saved(params: types.DidSaveTextDocumentParams) -> None:
            self._session.saved(path_of(params.text_document.uri))

        @self.feature(types.EXIT)
        def leave(params: None) -> None:
            self.exit_code = int(self.protocol.was_left_hanging)

    def _offer_jump(self, method: str, kind: Jump) -> None:
        @self.feature(method)
        async def jump(params: Any) -> list[types.Location] | None:
            return await self._at(
                params,
                lambda navigator, documents, cursor, wire: (
                    [*map(wire.location, navigator.jump(documents, cursor, kind))] or None
                ),
            )

    def _offer_hover(self) -> None:
        def answer(
            navigator: Navigator, documents: Documents, cursor: Cursor, wire: Wire
        ) -> types.Hover | None:
            if (summary := navigator.summary(documents, cursor)) is None:
                return None
            content = types.MarkupContent(types.MarkupKind.Markdown, hover_markdown(summary))
            return types.Hover(content, wire.range(summary.spot))

        @self.feature(types.TEXT_DOCUMENT_HOVER)
        async def hover(params: types.HoverParams) -> types.Hover | None:
            return await self._at(params, answer)

    def _offer_symbols(self) -> None:
        @self.feature(types.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY)
        async def prepare(params: types.CallHierarchyPrepareParams) -> list[types.CallHierarchyItem] | None:
            return await self._at(
                params,
                lambda navigator, documents, cursor, wire: (
                    [*map(wire.item, navigator.symbols_at(documents, cursor))] or None
                ),
            )

        @self.feature(types.CALL_HIERARCHY_INCOMING_CALLS)
        async def incoming(
            params: types.CallHierarchyIncomingCallsParams,
        ) -> list[types.CallHierarchyIncomingCall] | None:
            node = str(params.item.data)
            return await self._session.ask(
                lambda navigator, documents, wire: [*map(wire.incoming, navigator.callers(documents, node))]
            )

        @self.feature(types.CALL_HIERARCHY_OUTGOING_CALLS)
        async def outgoing(
            params: types.CallHierarchyOutgoingCallsParams,
        ) -> list[types.CallHierarchyOutgoingCall] | None:
            node = str(params.item.data)
            return await self._session.ask(
                lambda navigator, documents, wire: [*map(wire.outgoing, navigator.callees(documents, node))]
            )

        @self.feature(types.WORKSPACE_SYMBOL)
        async def symbols(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation] | None:
            return await self._session.ask(
                lambda navigator, documents, wire: [
                    *map(wire.information, navigator.symbols_like(documents, params.query, _MOST_SYMBOLS))
                ]
            )
