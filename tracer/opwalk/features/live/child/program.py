"""Runs the setup and the code as `python` itself would, and reports how they ended."""

from __future__ import annotations

import atexit
import builtins
import linecache
import os
import signal
import sys
import traceback
import types
from importlib.machinery import PathFinder, SourceFileLoader

from .channel import Channel
from .lines import LineTracer
from .recorders import Hooks
from .tracer import Tracer


def main(channel: Channel, hooks: Hooks, preloaded: set[str]) -> None:
    """`preloaded` names the modules that the interpreter itself had imported."""
    request = channel.request
    tracer = (LineTracer if request["by_line"] else Tracer)(channel, hooks)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGURG, lambda *_: tracer.stop())
    # The first to be registered runs last.
    atexit.register(channel.send, "phase", "unloading")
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
    vars(module).update(__builtins__=builtins, __annotations__={})
    if script:
        vars(module).update(__file__=script, __cached__=None, __loader__=SourceFileLoader("__main__", script))
    sys.argv = [script or "-c", *request["arguments"]]
    home = os.path.dirname(os.path.realpath(script)) if script else ""
    if not (request["isolated"] or hooks.is_unbuilt_checkout(home) or getattr(sys.flags, "safe_path", False)):
        sys.path.insert(0, home)
        _uncover_modules(home, preloaded)

    stage = "the setup"
    try:
        exec(setup, vars(module))
        if request["warmup"]:
            stage = "the warm-up"
            exec(code, vars(module))
        stage = "the code"
        tracer.run(code, vars(module))
    except SystemExit as error:
        is_success = error.code is None or (isinstance(error.code, int) and not error.code)
        finished = is_success and stage == "the code"
        report = ("finished", "") if finished else ("raised", f"{stage} called exit({error.code!r})")
        # The status matters to a program that forks, and waits for its copy.
        status = error.code
    except BaseException as error:
        report, status = _report(channel, hooks, error, stage), 1
    else:
        report, status = ("finished", ""), 0
    try:
        tracer.await_threads()
    finally:
        tracer.stop()
    channel.send("end", *report)
    sys.exit(status)


def _uncover_modules(home: str, preloaded: set[str]) -> None:
    """The program's own token.py, say, must not be hidden by the one that was imported for recording."""
    for name in set(sys.modules) - preloaded:
        spec = PathFinder.find_spec(name.partition(".")[0], [home])
        if spec and spec.loader and spec.name not in sys.builtin_module_names:
            del sys.modules[name]


def _compile(source: str, name: str) -> types.CodeType:
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    return compile(source, name, "exec", dont_inherit=True)


def _missing_package(channel: Channel, hooks: Hooks, error: BaseException) -> str | None:
    """A mere folder of that name imports too, and the engine has one for its headers."""
    if isinstance(error, ModuleNotFoundError) and error.name in hooks.packages:
        return error.name
    for name in hooks.packages if isinstance(error, (ImportError, AttributeError)) else ():
        package = sys.modules.get(name)
        if package and getattr(package, "__file__", "") is None:
            with channel.own_imports():
                import pkgutil

                if not any(pkgutil.iter_modules(package.__path__)):
                    return name
    return None


def _report(channel: Channel, hooks: Hooks, error: BaseException, stage: str) -> tuple[str, str]:
    if missing := _missing_package(channel, hooks, error):
        advice = "install it there, or name another interpreter with --python"
        channel.send("refused", f"{sys.executable} has no {missing}; {advice}")
    elif sys.excepthook is not sys.__excepthook__:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename.startswith(channel.own_code):
            frames = frames.tb_next
        try:
            sys.excepthook(type(error), error.with_traceback(frames), frames)
        except BaseException as second:
            _print(channel, second)
    else:
        _print(channel, error)
    first_line = str(error).strip().partition("\n")[0]
    return "raised", f"{stage} raised {type(error).__name__}: {first_line}".rstrip(": ")


def _print(channel: Channel, error: BaseException) -> None:
    if isinstance(error, (KeyboardInterrupt, SystemExit)):
        return
    with channel.own_imports():
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(channel.own_code)]
        sys.stderr.write("".join(report.format()))
