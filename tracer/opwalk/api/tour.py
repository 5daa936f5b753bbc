"""The tour, which is always on the bundled example."""

from collections.abc import Iterator
from functools import cache

from opwalk.api.index import Index
from opwalk.api.workspace import Workspace
from opwalk.base.tour import Answer, TourStep
from opwalk.features.tour.scenarios import read_steps
from opwalk.frameworks import frameworks


def tour_steps(checkout: str | Index | None = None) -> list[TourStep]:
    """The closing commands name `checkout`: a folder, or an index if it is of the framework's source."""
    title = frameworks()[0].files.title
    if isinstance(checkout, Index):
        tree = checkout._store.sources[0]
        is_source = tree.layout.repository and tree.layout.framework == frameworks()[0].name
        checkout = str(tree.tree.root) if is_source else None
    return list(read_steps(title, checkout or title.upper()))


def tour_index(home: Index) -> Index:
    """`home`, if it is of the example."""
    is_example = home._store.sources[0].layout.name == _example().sources[0].layout.name
    return home if is_example else _example().latest or _example().snapshot()


def run_step(example: Index, step: TourStep) -> Iterator[Answer]:
    """One answer for each part, as soon as it is ready."""
    from opwalk.api.running import record
    from opwalk.features.tour.running import answer

    return (answer(part, example, record) for part in step.parts)


_example = cache(Workspace.of)
