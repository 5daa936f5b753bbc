import argparse
import sys

from opwalk.cli import common
from opwalk.view.coverage import coverage_json, coverage_text
from opwalk.view.json_format import document


def configure(parser: argparse.ArgumentParser) -> None:
    said = "a recording or a profiler's trace: only its operators, and whether they would all run"
    parser.add_argument("recording", nargs="?", metavar="REC", help=said)
    parser.add_argument("--device", required=True, help="cpu, cuda, mps, xpu, meta, privateuse1, ...")
    parser.add_argument("--all", action="store_true", help="list every operator")
    common.add_answer_options(parser)


def run(args: argparse.Namespace) -> int:
    workspace = common.workspace(args)
    workspace.checked_device(args.device)
    with common.progress_display() as progress:
        index = workspace.snapshot(progress)
        coverage = index.coverage(args.device, recording=args.recording, progress=progress)
    with common.asked_links(index, args) as links:
        if args.format == "json":
            sys.stdout.write(document(index.trees, links, **coverage_json(coverage)))
        else:
            view = common.text_view(index, links)
            common.write_lines(coverage_text(coverage, view, is_whole=args.all))
    return int(coverage.runs is False)
