import argparse
import sys
from functools import cache, partial
from pathlib import Path

from opwalk.api.index import Index, open_sources
from opwalk.cli import common
from opwalk.features.check.baseline import DEFAULT_NAME, apply_baseline, read_baseline, write_baseline
from opwalk.features.check.context import lines_or_nothing
from opwalk.features.check.left_out import with_registering_files
from opwalk.features.check.options import Options, read_options
from opwalk.features.check.run import check
from opwalk.files.config import config_for, find_config
from opwalk.frameworks.pytorch import terms
from opwalk.view import findings
from opwalk.view.terminal import Terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", metavar="FILE", type=Path, help="leave out the findings listed there")
    parser.add_argument(
        "--write-baseline",
        action="store_true",
        help=f"accept every present finding, by default in {DEFAULT_NAME}",
    )
    common.add_format_option(parser, "text", "json", "sarif", "github")
    common.add_tree_options(parser)


def _open_index(args: argparse.Namespace) -> Index:
    index = common.open_index(args)
    sources = with_registering_files(index.store)
    if tuple(sources) == index.store.sources:
        return index
    index.close()
    with common.progress_display() as progress:
        return open_sources(sources, progress)


def run(args: argparse.Namespace) -> int:
    with _open_index(args) as index:
        config = config_for(index.store.sources)
        is_engine = index.store.sources[-1].layout.name == terms.ENGINE.name
        if is_engine and not (args.src or find_config(Path.cwd())):
            common.warn(
                "checking opwalk's own engine; to check your project, give --src or add an opwalk.toml"
            )
        options = read_options(config.check) if config else Options()
        report = check(index.store, options)
        baseline = args.baseline or options.baseline
        if args.write_baseline:
            file = baseline or Path(DEFAULT_NAME)
            count = write_baseline(file, report.findings)
            use = "" if baseline else f"; use it with --baseline {file}"
            common.warn(f"wrote {count} accepted finding{'s' * (count != 1)} to {file}{use}")
            baseline = file
        if baseline:
            report = apply_baseline(report, read_baseline(baseline))
        if args.format == "text":
            lines_of = cache(partial(lines_or_nothing, index.store))
            text = findings.text_lines(report, index.trees, Terminal(sys.stdout), lines_of)
            common.write_lines([common.text_view(index).heading(), *text])
        elif args.format == "github":
            common.write_lines(findings.github_lines(report, index.trees))
        else:
            render = findings.report_json if args.format == "json" else findings.report_sarif
            sys.stdout.write(render(report, index.trees))
    return int(bool(report.count("error")))
