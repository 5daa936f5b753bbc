"""What indexing is handed: the rules of the stages that it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from opwalk.base.guide import Guide
from opwalk.files.rules import FileRules
from opwalk.link.rules import LinkRules

if TYPE_CHECKING:
    from opwalk.read.rules import ReadRules


class IndexRules(Protocol):
    """It is sent to worker processes, and a change to the code in `folder` outdates an index."""

    @property
    def folder(self) -> Path: ...
    @property
    def files(self) -> FileRules: ...
    @property
    def read(self) -> "ReadRules": ...
    @property
    def link(self) -> LinkRules: ...
    @property
    def guide(self) -> Guide: ...
