"""`opwalk lsp`: a language server on standard input and output."""

import argparse

from opwalk.cli import common, installed_version


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="follow routes on this device only")
    # Some editors add it to every server's command.
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    from opwalk.api.serving import Snapshots
    from opwalk.cli.serving import serve
    from opwalk.lsp.server import Server

    def speak(snapshots: Snapshots) -> int:
        server = Server(snapshots, args.device, installed_version())
        server.start_io()
        return server.exit_code

    serve(args, speak)
