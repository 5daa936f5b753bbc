import argparse
import sys

from opwalk.api.index import Index
from opwalk.api.tour import run_step, tour_steps
from opwalk.api.workspace import open_index
from opwalk.base.errors import InputError
from opwalk.base.tour import TourStep
from opwalk.cli import common
from opwalk.view.json_format import document
from opwalk.view.tour import TourView, tour_step_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("step", metavar="STEP", nargs="?", type=int, help="only this question")
    parser.add_argument("--list", action="store_true", help="list the questions and run nothing")
    parser.add_argument("--src", metavar="DIR", help="the checkout to name in the closing commands")
    common.add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    steps = tour_steps(args.src)
    if args.step is not None:
        if not 1 <= args.step <= len(steps):
            raise InputError(f"there is no step {args.step}; the tour has steps 1 to {len(steps)}")
        steps = [steps[args.step - 1]]
    with open_index() as engine:
        if args.format == "text":
            return _show(engine, steps, args)
        answered = [(step, [] if args.list else list(run_step(engine, step))) for step in steps]
        listed = [tour_step_json(step, answers) for step, answers in answered]
        sys.stdout.write(document(engine.trees, steps=listed))
        return int(any(answer.problem for _, answers in answered for answer in answers))


def _show(engine: Index, steps: list[TourStep], args: argparse.Namespace) -> int:
    text = common.text_view(engine)
    view, has_failed = TourView(text), False
    common.write_lines([text.heading()])
    if args.list:
        common.write_lines(["", *map(view.question, steps)])
        return 0
    for step in steps:
        if step != steps[0] and not _goes_on():
            break
        common.write_lines(["", view.question(step)])
        for answer in run_step(engine, step):
            common.write_lines(view.answer(answer))
            sys.stdout.flush()
            has_failed |= bool(answer.problem)
        common.write_lines(view.closing(step))
    return int(has_failed)


def _goes_on() -> bool:
    """At a terminal, waits for the reader."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return True
    try:
        return not input("\nEnter for the next question, q to stop: ").strip().lower().startswith("q")
    except EOFError:
        return False
