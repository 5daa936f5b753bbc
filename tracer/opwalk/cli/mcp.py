"""`opwalk mcp`: a server for coding agents, on standard input and output."""

import argparse

from opwalk.cli import common, installed_version


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_tree_options(parser)


def run(args: argparse.Namespace) -> int:
    from opwalk.api.serving import Snapshots
    from opwalk.cli.serving import serve

    def speak(snapshots: Snapshots) -> int:
        snapshots.refresh()  # while the SDK loads and the client shakes hands
        from opwalk.mcp.server import Server

        Server(snapshots, installed_version()).run("stdio")
        return 0

    serve(args, speak)
