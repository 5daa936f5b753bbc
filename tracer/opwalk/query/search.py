"""What the search box finds."""

from contextlib import suppress

from opwalk.base.errors import OpwalkError
from opwalk.base.model import Node
from opwalk.query.names import candidates
from opwalk.query.similar import similar
from opwalk.store.graph import Store


def search(store: Store, text: str, limit: int = 20) -> list[Node]:
    """What the text names outright, then names that start with it, hold it, or are close to it."""
    found: list[Node] = []
    if "." in text or "::" in text or not text.strip().isidentifier():
        with suppress(OpwalkError):
            found = candidates(store, text, suggest=False)
    return list({node.id: node for node in (*found, *similar(store, text, limit))}.values())[:limit]
