"""Runs the calls that stand for bare names: python benchmarks/ordinary.py SOURCE PYTHON [--every N].

The names are those that the wheel's own tables of overridable functions and of modules list. A call is
valid if the wheel runs it, and true if the profiler saw each operator that its main route is sure of.
With --backward, the calls in backward_calls.txt are compared with their real `grad_fn` graphs instead.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import opwalk
from described import SETUP
from opwalk.base.model import Arguments, Graph

NAMES = """
known, answer = torch.overrides.get_testing_overrides(), []
for prefix in ("torch", "F", "torch.linalg", "torch.fft", "torch.special", "torch.Tensor"):
    members = {name: getattr(eval(prefix), name) for name in dir(eval(prefix)) if name[0] != "_"}
    answer += [f"{prefix}.{name}" for name, each in members.items() if callable(each) and each in known]
answer += [f"nn.{n}" for n in nn.modules.__all__ if getattr(nn, n).forward is not nn.Module.forward]
"""
RUNS = """
import concurrent.futures as futures, multiprocessing
aten = torch.ops.aten
def run(text):
    try:
        with torch.autograd.profiler.profile() as profile:
            exec(text)
    except Exception as error:
        return str(error).partition("\\n")[0] or repr(error)
    return sorted({event.name for event in profile.function_events})
def apart(text):
    with futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        future = pool.submit(run, text)
        return "it crashes" if future.exception() else future.result()
torch.set_num_threads(1)
run("f32[1] + 1")
answer = [apart(text) for text in calls]
"""
GRAPHS = """
made = Maker.__getitem__
Maker.__getitem__ = lambda self, sizes: (x := made(self, sizes)).requires_grad_(x.is_floating_point())
def graph(text):
    result = eval(text)
    pending, seen = [each.grad_fn for each in (result if isinstance(result, tuple) else [result])], set()
    for node in pending:
        if node is not None and node not in seen:
            seen.add(node)
            pending += [each for each, _ in node.next_functions]
    return sorted({node.name().rpartition("::")[2] for node in seen} - {"AccumulateGrad"})
answer = [graph(text) for text in calls]
"""


def ask(python: str, code: str, calls: list[str]) -> Any:
    given = [text.replace("[]", "[()]") for text in calls]
    program = f"{SETUP}\ncalls = {given!r}\n{code}\nprint(__import__('json').dumps(answer))"
    done = subprocess.run([python, "-"], input=program, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def sure_operators(graph: Graph) -> set[str]:
    ends = (graph.nodes[edge.target] for edge in graph.edges if edge.main and edge.certain)
    return {node.name.partition(".")[0] for node in ends if node.kind == "operator"}


def names(index: opwalk.Index, python: str, every: int) -> None:
    counts, graphs = Counter[str](), dict[str, Graph]()
    for name in ask(python, NAMES, [])[::every]:
        try:
            graph = index.trace(name, device="cpu")
        except opwalk.NotFoundError:
            counts["not found"] += 1
            continue
        if graph.evaluated and graph.evaluated.arguments == Arguments.ORDINARY:
            graphs[graph.evaluated.text] = graph
        else:
            counts["no call was made"] += 1
            print(f"no call: {name}", flush=True)
    for (text, graph), ran in zip(graphs.items(), ask(python, RUNS, list(graphs)), strict=True):
        fault = ran if isinstance(ran, str) else " ".join(sure_operators(graph) - set(ran))
        verdict = "refused" if isinstance(ran, str) else "false" if fault else "true"
        counts[verdict] += 1
        if fault:
            print(f"{verdict}: {text}: {fault[:120]}")
    print(dict(counts))


def backward(index: opwalk.Index, python: str) -> None:
    calls, right = Path(__file__).with_name("backward_calls.txt").read_text().splitlines(), 0
    for text, real in zip(calls, ask(python, GRAPHS, calls), strict=True):
        nodes = index.trace(text, backward=True).nodes.values()
        shown = {node.name for node in nodes if node.kind == "derivative"}
        right += shown == set(real)
        if shown != set(real):
            print(f"{text}: not shown {sorted(set(real) - shown)}; not real {sorted(shown - set(real))}")
    print(f"the derivatives shown are the real ones for {right} of {len(calls)} calls")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("python")
    parser.add_argument("--every", type=int, default=1, help="take every Nth name")
    parser.add_argument("--backward", action="store_true")
    args = parser.parse_args()
    with opwalk.open_index(args.source) as opened:
        backward(opened, args.python) if args.backward else names(opened, args.python, args.every)
