"""One folder for each framework. A stage is handed its own part of one, and imports none."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from opwalk.base.errors import InputError
from opwalk.base.guide import Guide
from opwalk.files.rules import FileRules

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from opwalk.evaluate.rules import Machine
    from opwalk.features.changes.rules import ChangeRules
    from opwalk.features.check.rules import CheckRules
    from opwalk.features.explain.rules import ExplainRules
    from opwalk.features.live.rules import LiveRules
    from opwalk.features.profile.rules import ProfileRules
    from opwalk.link.rules import LinkRules
    from opwalk.query.rules import QueryRules
    from opwalk.read.rules import ReadRules
    from opwalk.store.graph import Store


class Framework(NamedTuple):
    """Each stage's part is the `RULES` of NAME/STAGE/rules.py, imported when it is first needed."""

    name: str

    @property
    def folder(self) -> Path:
        return Path(import_module(f"{__name__}.{self.name}").__path__[0])

    @property
    def files(self) -> FileRules:
        return cast(FileRules, self._rules("files"))

    @property
    def read(self) -> "ReadRules":
        return cast("ReadRules", self._rules("read"))

    @property
    def link(self) -> "LinkRules":
        return cast("LinkRules", self._rules("link"))

    @property
    def evaluate(self) -> "Callable[[Store, str, Mapping[str, object]], Machine]":
        """Makes a machine for a device, with some assumptions changed."""
        return cast("Callable[[Store, str, Mapping[str, object]], Machine]", self._rules("evaluate"))

    @property
    def query(self) -> "QueryRules":
        return cast("QueryRules", self._rules("query"))

    @property
    def explain(self) -> "ExplainRules":
        return cast("ExplainRules", self._rules("explain"))

    @property
    def guide(self) -> Guide:
        return cast(Guide, self._rules("guide")) if (self.folder / "guide").is_dir() else Guide()

    @property
    def changes(self) -> "ChangeRules":
        from opwalk.features.changes.rules import ChangeRules

        return (
            cast(ChangeRules, self._rules("changes")) if (self.folder / "changes").is_dir() else ChangeRules()
        )

    @property
    def check(self) -> "CheckRules[Any]":
        return cast("CheckRules[Any]", self._rules("check"))

    @property
    def live(self) -> "LiveRules":
        return cast("LiveRules", self._rules("live"))

    @property
    def profile(self) -> "ProfileRules":
        return cast("ProfileRules", self._rules("profile"))

    @cache  # noqa: B019 - frameworks last as long as the process
    def _rules(self, stage: str) -> Any:
        if not (self.folder / stage).is_dir():
            raise InputError(f"{stage} is not available for {self.files.title}")
        return import_module(f"{__name__}.{self.name}.{stage}.rules").RULES


@cache
def frameworks() -> list[Framework]:
    """The one that opwalk assumes, which has the bundled example, comes first."""
    names = {rules.parts[-3] for folder in __path__ for rules in Path(folder).glob("*/files/rules.py")}
    return sorted(map(Framework, sorted(names)), key=lambda framework: not framework.files.is_default)


def framework_with(package: str | None) -> Framework:
    """The one with this Python package, or else the default."""
    owners = (f for f in frameworks() if any(layout.package == package for layout in f.files.layouts))
    return next(owners, frameworks()[0])
