"""Turns a described call into a program: its operands are made first, so that only the call is recorded."""

import ast
import builtins
import json
from collections.abc import Callable, Mapping, Sequence

from opwalk.base.comparison import Trial
from opwalk.base.errors import InputError
from opwalk.base.model import Graph, Result
from opwalk.base.recording import Recording, Request, Status
from opwalk.evaluate.call import as_python
from opwalk.features.live.rules import LiveRules, Scene
from opwalk.features.live.scratch import scratch_folder
from opwalk.store.graph import Store

_SETUP = """import {modules}
_scene = __import__("runpy").run_path({file!r})["Scene"]({package}, *{arguments!r})
globals().update(_scene.names)
{own_setup}
globals().update(_scene.names)  # an import there must not change what they mean
def _make_operands():
    with _scene.making_operands():
        return [{operands}]
def _report(path):
    with open(path, "w") as file:
        __import__("json").dump(_scene.described(globals().get("_result")), file)
_operands = _make_operands()
__import__("atexit").register(_report, __import__("sys").argv[1])
_scene.begin()
"""


def try_call(
    prediction: Graph, unfolded: Graph, program: Request, record: Callable[[Request], Recording]
) -> Trial:
    assert prediction.evaluated
    with scratch_folder() as (folder, _):
        report = folder / "result"
        recording = record(program._replace(arguments=(str(report),)))
        written = report.read_text("ascii") if report.exists() else ""
    if recording.status == Status.RAISED and not written:
        raise InputError(f"the call's operands cannot be made: {recording.message}")
    recording.code = prediction.evaluated.text
    returned = json.loads(written) if written and recording.status == Status.FINISHED else None
    return Trial(prediction, recording, returned and Result(returned[0], tuple(returned[1])), unfolded)


def program_for(
    store: Store,
    rules: LiveRules,
    prediction: Graph,
    assume: Mapping[str, object],
    under: Sequence[str],
    request: Request,
) -> Request:
    """Its argument is the path at which it reports the result."""
    assert prediction.evaluated
    settings = {name: str(value) for name, value in {**assume, **(prediction.assumed or {})}.items()}
    scene = rules.scene(store.package, prediction.evaluated.device, settings, under)
    statement = ast.parse(as_python(prediction.evaluated.text)).body[0]
    modules = _modules(store, statement, scene, has_setup=bool(request.setup))
    operands = _hoist_operands(statement)
    setup = _SETUP.format(
        modules=", ".join([store.package, *modules]),
        file=str(scene.file),
        package=store.package,
        arguments=scene.arguments,
        own_setup=request.setup,
        operands=", ".join(operands),
    )
    code = "_result = " * isinstance(statement, ast.Expr) + ast.unparse(statement)
    code += f"\n{scene.forcing}" * bool(scene.forcing)
    return request._replace(code=code, file=None, setup=setup)


def _modules(store: Store, statement: ast.stmt, scene: Scene, *, has_setup: bool) -> list[str]:
    """Those that the call names. Any other name stands for something unknown, which cannot be made."""
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    bound |= {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    free = sorted({name.id for name in names} - bound - {*scene.names, *dir(builtins), store.package})
    modules = [name for name in free if store.symbols.python(name)]
    if (unknown := [name for name in free if name not in modules]) and not has_setup:
        raise InputError(f"a run needs every size and value, and nothing is known of {', '.join(unknown)}")
    return modules


def _hoist_operands(statement: ast.stmt) -> list[str]:
    """Their code. The statement is changed to take them from `_operands`."""
    operands: list[str] = []

    def hoisted(part: ast.AST) -> ast.AST:
        if isinstance(part, ast.Slice | ast.Tuple | ast.Starred | ast.keyword):
            return with_parts_hoisted(part)
        if not isinstance(part, ast.expr) or isinstance(part, ast.Constant):
            return part
        operands.append(ast.unparse(part))
        return ast.Subscript(ast.Name("_operands"), ast.Constant(len(operands) - 1))

    def with_parts_hoisted(holder: ast.AST) -> ast.AST:
        for name, part in ast.iter_fields(holder):
            if isinstance(part, list | ast.AST):
                setattr(holder, name, [*map(hoisted, part)] if isinstance(part, list) else hoisted(part))
        return holder

    if isinstance(statement, ast.Assign):
        with_parts_hoisted(statement.targets[0])
        statement.value = hoisted(statement.value)  # type: ignore[assignment]
    else:
        with_parts_hoisted(statement.value if isinstance(statement, ast.Expr) else statement)
    return operands
