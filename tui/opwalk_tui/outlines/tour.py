"""One question of the tour as an article. Its queries are answered in place, and its code runs on request."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from opwalk.api.index import Index
from opwalk.api.tour import run_step, tour_index, tour_steps
from opwalk.api.walk import Settings
from opwalk.base.explanation import Explanation, Section
from opwalk.base.model import DispatchTable, Graph
from opwalk.base.recording import Request
from opwalk.base.tour import Action, Part, TourStep
from opwalk_tui.outlines.explanation import ArticleOutline
from opwalk_tui.outlines.model import Outline, Row, sentence


class TourOutline(ArticleOutline):
    """`home` is the index that the app was opened on; the tour itself is always on the engine."""

    def __init__(self, home: Index, step: TourStep, settings: Settings) -> None:
        self._home, self._steps = home, tour_steps(home)
        self._step = self._steps[step.number - 1]
        title = f"Tour {step.number} of {len(self._steps)}"
        super().__init__(tour_index(home), title, settings._replace(device=None))

    def remade(self, index: Index, settings: Settings) -> Outline:
        return TourOutline(self._home if index is self.index else index, self._step, settings)

    def write(self) -> Iterator[Row]:
        step = self._step
        yield sentence(step.question, "heading")
        for part in step.parts:
            yield from (sentence(""), sentence(part.text), *self._rows(part))
        yield from (sentence(""), sentence(f"Ask the same of {step.framework}", "heading"))
        for command in step.closing:
            yield sentence(f"  {command}", "literal")
        for following in self._steps[step.number :][:1]:
            link = partial(TourOutline, self._home, following, self.settings)
            yield from (sentence(""), Row(f"▸ Next: {following.question}", "accent", link=link))

    def _rows(self, part: Part) -> Iterator[Row]:
        if part.action in (Action.RUN, Action.HANDLES):
            code = (
                shlex.quote(Path(part.subject).name)
                if part.action == Action.HANDLES
                else part.subject.strip()
            )
            request = Request(part.subject, setup=part.setup)
            yield Row(f"  ▸ Run {'; '.join(code.splitlines())}", "accent", note="enter", link=request)
            return
        (answer,) = run_step(self.index, self._step._replace(parts=(part,)))
        match answer.result:
            case Graph() as graph:
                yield from self.section(Section("", graph=graph))
            case DispatchTable() as table:
                yield from self.section(Section("", table=table))
            case Explanation(summary=summary, sections=sections):
                yield sentence(summary, "muted")
                for section in sections:
                    yield from (sentence(""), sentence(section.title, "place"), *self.section(section))
