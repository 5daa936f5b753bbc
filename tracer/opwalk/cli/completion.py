import argparse
import sys

from opwalk.api.workspace import known_devices
from opwalk.cli import build_parser

_FILE_METAVARS = ("FILE", "REC", "EXE")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))
    parser.epilog = 'For bash, put this in ~/.bashrc:  eval "$(opwalk completion bash)"'


def run(args: argparse.Namespace) -> int:
    import shtab

    def add_hints(parser: argparse.ArgumentParser) -> None:
        for action in parser._actions:  # noqa: SLF001 - argparse has no public list
            if isinstance(action.choices, dict):
                for command in action.choices.values():
                    add_hints(command)
            elif action.dest == "device":
                action.choices = known_devices()
            elif action.metavar in ("DIR", *_FILE_METAVARS):
                vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE

    parser = build_parser()
    add_hints(parser)
    sys.stdout.write(f"{shtab.complete(parser, args.shell)}\n")
    return 0
