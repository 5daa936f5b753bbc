"""Runs the setup and the code as `python` itself would, and reports how they ended."""

from __future__ import annotations

import glob
import linecache
import os
import signal
import sys
import threading
import time
import traceback
import types

from .channel import Channel
from .tracer import Tracer

_HERE = os.path.dirname(__file__)


def main(folder: str) -> None:
    channel = Channel(folder)
    request = channel.request
    threading.Thread(target=_die_with_parent, args=(request["parent"],), daemon=True).start()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    script = request["file"]
    try:
        setup = _compile(request["setup"], "<setup>")
        code = _compile(request["code"], script or "<code>")
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        place = f" in {getattr(error, 'filename', '')}, line {line}" if line else ""
        channel.send("refused", f"syntax error{place}: {getattr(error, 'msg', error)}")
        return
    channel.send("phase", "setting up")
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    if script:
        module.__file__ = script
    sys.argv = [script or "-c", *request["arguments"]]
    home = os.path.dirname(os.path.realpath(script)) if script else ""
    if not _is_unbuilt_checkout(home):
        sys.path.insert(0, home)

    tracer = Tracer(channel)
    stage = "the setup"
    try:
        exec(setup, vars(module))
        if request["warmup"]:
            stage = "the warm-up"
            exec(code, vars(module))
        stage = "the code"
        tracer.run(code, vars(module))
    except BaseException as error:
        _report(channel, error, stage)
    else:
        channel.send("end", "finished", "")


def _compile(source: str, name: str) -> types.CodeType:
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    return compile(source, name, "exec", dont_inherit=True)


def _is_unbuilt_checkout(folder: str) -> bool:
    """Someone standing in PyTorch's source means the installed package, not the folder named torch."""
    package = glob.escape(os.path.join(folder, "torch"))
    return bool(glob.glob(package + "/csrc")) and not glob.glob(package + "/_C*.so")


def _report(channel: Channel, error: BaseException, stage: str) -> None:
    if isinstance(error, SystemExit) and not error.code and stage == "the code":
        channel.send("end", "finished", "")
    elif isinstance(error, SystemExit):
        channel.send("end", "raised", f"{stage} called exit({error.code!r})")
    elif isinstance(error, ModuleNotFoundError) and error.name in ("torch", "reftensor"):
        advice = "install it there, or name another interpreter with --python"
        channel.send("refused", f"{sys.executable} has no {error.name}; {advice}")
    else:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_HERE)]
        if not isinstance(error, KeyboardInterrupt):
            sys.stderr.write("".join(report.format()))
        first_line = str(error).strip().partition("\n")[0]
        channel.send("end", "raised", f"{stage} raised {type(error).__name__}: {first_line}".rstrip(": "))


def _die_with_parent(parent: int) -> None:
    """If opwalk is killed outright it cannot clean up, so the child's process group ends itself."""
    while _is_running(parent):
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def _is_running(parent: int) -> bool:
    # A launcher script may stand between the two, so the parent process id alone does not tell.
    if os.getppid() == 1 and parent != 1:
        return False
    try:
        os.kill(parent, 0)
    except ProcessLookupError:
        return False
    return True
