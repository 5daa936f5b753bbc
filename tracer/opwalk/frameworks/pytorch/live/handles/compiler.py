"""Compiles a program against the headers and library that were installed with the engine."""

import functools
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.base.recording import CompileError, Request
from opwalk.base.text import decode
from opwalk.frameworks.pytorch.live.child.hooks import ENGINE_EVENTS_PER_CALL
from opwalk.frameworks.pytorch.live.handles.lacking import refuse_what_the_engine_lacks
from opwalk.frameworks.pytorch.live.handles.source import as_program, with_probes

MAX_HANDLE_EVENTS = 5000
_ERROR_LINES = 40
_RUNTIME = Path(__file__).parent / "runtime"
_SECONDS = 120
_EXCLUDED_FILES = "-finstrument-functions-exclude-file-list="


def compile_snippet(request: Request, text: str, folder: Path) -> Path:
    assert request.file
    path, executable, program = request.file, folder / "snippet", as_program(text)
    defines: dict[str, int | str] = {
        "OPWALK_EVENT_LIMIT": request.max_steps * ENGINE_EVENTS_PER_CALL,
        "OPWALK_HANDLE_LIMIT": MAX_HANDLE_EVENTS,
        "OPWALK_HANDLE_LOG": str(folder / "handles"),
    }
    build = functools.partial(_build, origin=path, output=executable, defines=defines)
    try:
        errors = build(with_probes(program), "probes.h") if request.handles else ""
    except RecursionError:
        raise InputError(f"{path} is nested too deeply for --handles") from None
    # Errors in the user's own text are clearer than the same errors among the probes.
    if (errors or not request.handles) and (own := build(program, "snippet.h")):
        refuse_what_the_engine_lacks(path, own)
        raise CompileError(f"{path} does not compile", own.splitlines()[:_ERROR_LINES])
    if errors:
        summary = f"{path} compiles, but --handles cannot add its probes to it"
        raise CompileError(summary, errors.splitlines()[:_ERROR_LINES])
    return executable


def _build(text: str, header: str, origin: Path, output: Path, defines: Mapping[str, int | str]) -> str:
    """Builds `text`, which came from `origin`, with runtime/`header`. Returns any errors."""
    build = _engine_build()
    compiler, *flags = (build / "snippet_command").read_text("utf-8").splitlines()
    include, runtime = (str(path).replace(",", "\\,") for path in (build / "include", _RUNTIME))
    flags = [
        f"{flag.replace('@INCLUDE@', include)},{runtime}" if flag.startswith(_EXCLUDED_FILES) else flag
        for flag in flags
    ]
    source = output.with_suffix(".cpp")
    source.write_text(f"#line 1 {_literal(str(origin))}\n{text}\n", "utf-8", "replace")
    # Nothing refers to the kernels' registrations, so a plain link would drop them. The library also comes
    # first, so that they run before the snippet's global variables are made.
    library = str(build / "libreftensor.a")
    whole = ["-Wl,--whole-archive", library, "-Wl,--no-whole-archive"]
    command = [
        _find_compiler(compiler),
        *flags,
        *(f"-D{name}={_literal(value)}" for name, value in defines.items()),
        *("-O0", "-fPIE", "-pie", "-pthread", "-w", "-o", str(output)),
        *("-I", str(build / "include"), "-iquote", str(origin.parent), "-include", str(_RUNTIME / header)),
        *(["-Wl,-force_load", library] if sys.platform == "darwin" else whole),
        str(source),
        "-ldl",
    ]
    naming = [sys.executable, "-I", str(build / "list_functions.py"), "nm", str(output), library]
    return _errors_of(command, origin) or _errors_of(naming, origin)


def _errors_of(command: list[str], origin: Path) -> str:
    try:
        result = subprocess.run(command, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"compiling {origin} took more than {_SECONDS} s") from None
    failure = decode(result.stderr) or f"{command[0]} exited with status {result.returncode}"
    return failure if result.returncode else ""


def _literal(value: int | str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _engine_build() -> Path:
    # An editable install keeps built files in a second folder of the package.
    spec = importlib.util.find_spec("reftensor")
    for folder in (spec and spec.submodule_search_locations) or ():
        if Path(folder, "build", "snippet_command").exists():
            return Path(folder, "build")
    raise InputError("the engine is not built, so C++ cannot be compiled against it; run `pip install .`")


def _find_compiler(built_with: str) -> str:
    """The one that built the engine, if this machine has it."""
    for candidate in (built_with, os.environ.get("CXX", "c++")):
        if found := shutil.which(candidate):
            return found
    raise InputError("running a C++ snippet needs a C++ compiler; install one, or set CXX")
