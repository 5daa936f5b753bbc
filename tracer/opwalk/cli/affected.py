import argparse
import sys

from opwalk.cli import common
from opwalk.view.impact import ImpactText, impact_json
from opwalk.view.json_format import document


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "places", nargs="*", metavar="FILE", help="a file, a folder, FILE:LINE or FILE:FIRST-LAST"
    )
    parser.add_argument(
        "--since", metavar="REV", help="what the working tree has changed since a git revision"
    )
    parser.add_argument("--all", action="store_true", help="every name, route and test, not only the nearest")
    common.add_answer_options(parser)


def run(args: argparse.Namespace) -> int:
    with common.progress_display() as progress:
        index = common.workspace(args).snapshot(progress)
        impact = index.affected(args.places, since=args.since, progress=progress)
    with common.asked_links(index, args) as links:
        if args.format == "json":
            sys.stdout.write(document(index.trees, links, **impact_json(impact)))
        else:
            text = ImpactText(common.text_view(index, links), is_whole=args.all)
            common.write_lines(text.lines(impact))
    return 0
