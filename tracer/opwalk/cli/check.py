import argparse
import sys
from pathlib import Path

from opwalk.base.findings import DEFAULT_BASELINE
from opwalk.base.text import counted
from opwalk.cli import common
from opwalk.view import findings
from opwalk.view.terminal import Terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", metavar="FILE", type=Path, help="leave out the findings listed there")
    parser.add_argument(
        "--write-baseline",
        action="store_true",
        help=f"accept every present finding, by default in {DEFAULT_BASELINE}",
    )
    common.add_format_option(parser, "text", "json", "sarif", "github")
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    workspace = common.workspace(args).or_own_project()
    if workspace.is_last_resort:
        common.warn("checking opwalk's own engine; to check your project, give --src or add an opwalk.toml")
    with common.progress_display() as progress:
        index = workspace.snapshot(progress)
        report = index.check(baseline=args.baseline, write_baseline=args.write_baseline, progress=progress)
    if args.write_baseline:
        file, count = report.baseline, report.accepted
        use = f"; use it with --baseline {file}" if file == DEFAULT_BASELINE and not args.baseline else ""
        common.warn(f"wrote {counted(count, 'accepted finding')} to {file}{use}")
    if args.format == "text":
        text = findings.text_lines(report, index.trees, Terminal(sys.stdout))
        common.write_lines([common.text_view(index).heading(), *text])
    elif args.format == "github":
        common.write_lines(findings.github_lines(report, index.trees))
    else:
        render = findings.report_json if args.format == "json" else findings.report_sarif
        sys.stdout.write(render(report, index.trees))
    return int(bool(report.errors))
