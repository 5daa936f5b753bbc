"""Checks described calls against live runs: python benchmarks/described.py SOURCE PYTHON.

A `certain` edge is right if its target ran inside the nearest caller that a run can show. Only targets
that no compiler could have inlined are judged. Operators are told apart by overload, C++ functions by
name. Exits 1 below 99.5%.
"""

import argparse
import ast
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

import opwalk
from opwalk.api.running import record
from opwalk.base.model import Call, EdgeKind, Node, NodeKind
from opwalk.base.recording import Ending, Frame, Recording, Request

TARGET = 0.995
THREADS = 2
# The run is held to the processor that an answer assumes.
ENVIRONMENT = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
SETUP = f"""
import warnings, torch, torch.nn as nn, torch.nn.functional as F
warnings.simplefilter("ignore")
torch.manual_seed(0)
torch.set_num_threads({THREADS})
class Maker:
    def __init__(self, dtype):
        self.dtype = dtype
    def __getitem__(self, sizes):
        sizes = sizes if isinstance(sizes, tuple) else (sizes,)
        if self.dtype.is_floating_point or self.dtype.is_complex:
            return (torch.rand(sizes) * 0.8 + 0.1).to(self.dtype)
        return torch.randint(2, sizes).to(self.dtype)
f64, f32, f16, bf16 = map(Maker, (torch.float64, torch.float32, torch.float16, torch.bfloat16))
i64, i32, i16, i8 = map(Maker, (torch.int64, torch.int32, torch.int16, torch.int8))
c128, c64, u8, b8 = map(Maker, (torch.complex128, torch.complex64, torch.uint8, torch.bool))
"""
CODE = """
for case in cases:
    try:
        case()
    except Exception:
        pass
"""


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    SEEN = "not judged: could have been inlined, but was seen"
    UNSEEN = "not judged: could have been inlined, and was not seen"
    NO_CODE = "not judged: a stub, an alias or generated code"


def case_source(number: int, text: str) -> str:
    """A function for the outermost call alone; its operands are made beforehand, as default arguments."""
    operands: list[str] = []

    def made(operand: ast.expr) -> ast.expr:
        if isinstance(operand, ast.Slice | ast.Constant):
            return operand
        if isinstance(operand, ast.Tuple):
            return ast.Tuple([*map(made, operand.elts)])
        operands.append(f"a{len(operands)}={ast.unparse(operand)}")
        return ast.Name(f"a{len(operands) - 1}")

    statement = ast.parse(text).body[0]
    assert isinstance(statement, ast.Expr | ast.Assign)
    outer = statement.value if isinstance(statement, ast.Expr) else statement.targets[0]
    for holder in (outer, *getattr(outer, "keywords", ()), *[statement] * isinstance(statement, ast.Assign)):
        for name, part in ast.iter_fields(holder):
            if isinstance(part, ast.expr):
                setattr(holder, name, made(part))
            elif name in ("args", "comparators"):
                setattr(holder, name, [*map(made, part)])
    return (
        f"def case_{number}({', '.join(operands)}): {ast.unparse(statement)}\ncases.append(case_{number})\n"
    )


def run(calls: Sequence[str], python: str) -> Recording:
    os.environ.update(ENVIRONMENT)
    setup = f"{SETUP}cases = []\n{''.join(case_source(*case) for case in enumerate(calls))}"
    recording = record(
        Request(CODE, setup=setup, python=python, warmup=True, max_steps=5_000_000, timeout=600)
    )
    if (recording.method, recording.status) != ("native", "finished"):
        sys.exit(f"not a whole native run: {recording.method}, {recording.message}")
    return recording


def spellings(frame: Frame) -> set[str]:
    if frame.kind == NodeKind.OPERATOR:
        return {frame.qualified, *frame.aliases}
    wrapped = re.findall(r"<&\(?([\w:]+)", frame.symbol)  # a template's argument, compiled into it
    return {simple_name(name) for name in (frame.name, frame.qualified, *frame.aliases, *wrapped)}


def simple_name(name: str) -> str:
    return re.split(r"::|\.", re.sub(r"structured_(\w+)::impl$", r"\1", name))[-1]


def leaves_a_frame(caller: Node, call: Call) -> bool:
    node = call.node
    if node.kind in (NodeKind.OPERATOR, NodeKind.BINDING, NodeKind.EXTERNAL, NodeKind.PYTHON):
        return "::" not in node.name or node.kind != NodeKind.EXTERNAL  # a vendor's C++ may be in its headers
    if call.edge and call.edge.kind == EdgeKind.DISPATCH and caller.kind == NodeKind.STUB:
        return True
    # A caller in a header may be compiled together with its callee.
    return node.file != caller.file and all(
        (each.file or "").endswith((".cpp", ".yaml")) for each in (node, caller)
    )


class Judge:
    def __init__(self, recording: Recording) -> None:
        names = [*map(spellings, recording.frames)]
        self._names = [names[call.frame] for call in recording.calls]
        self._children = defaultdict[int | None, list[int]](list)
        self.cases: dict[int, int] = {}  # those that returned, with their places in the recording
        for at, call in enumerate(recording.calls):
            self._children[call.parent].append(at)
            found = re.search(r"\bcase_(\d+)$", recording.frames[call.frame].name)
            if found and call.ending == Ending.RETURNED:
                self.cases[int(found[1])] = at

    def _inside(self, outer: Sequence[int]) -> set[int]:
        found, todo = set(outer), list(outer)
        while todo:
            inner = [child for child in self._children[todo.pop()] if child not in found]
            found.update(inner)
            todo += inner
        return found

    def verdicts(self, caller: Call, scope: Sequence[int]) -> Iterator[tuple[Node, Node, Verdict]]:
        inside = self._inside(scope)
        for call in caller.calls:
            if not (call.edge and call.edge.certain):
                continue
            node = call.node
            name = node.qualified if node.kind == NodeKind.OPERATOR else simple_name(node.qualified)
            ran = [at for at in inside if name in self._names[at]]
            is_alias = node.kind == NodeKind.PYTHON and any(
                c.edge and c.edge.kind in _HANDED for c in call.calls
            )
            is_generated = node.generated and node.kind not in (NodeKind.OPERATOR, NodeKind.BINDING)
            if node.kind == NodeKind.STUB or is_alias or is_generated:
                verdict = Verdict.NO_CODE
            elif leaves_a_frame(caller.node, call):
                verdict = Verdict.RIGHT if ran else Verdict.WRONG
            else:
                verdict = Verdict.SEEN if ran else Verdict.UNSEEN
            yield caller.node, node, verdict
            yield from self.verdicts(call, ran if verdict == Verdict.RIGHT else scope)


_HANDED = (EdgeKind.ALIAS, EdgeKind.BIND)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="PyTorch's source")
    parser.add_argument("python", help="an interpreter with the same version of PyTorch")
    parser.add_argument("--calls", type=Path, default=Path(__file__).with_name("described_calls.txt"))
    args = parser.parse_args()
    calls = args.calls.read_text().splitlines()
    judge, index = Judge(run(calls, args.python)), opwalk.open_index(args.source)
    counts, faulty = Counter[Verdict](), 0
    for number, text in enumerate(calls):
        try:
            graph = index.trace(text, device="cpu", assume={"threads": THREADS})
        except opwalk.OpwalkError as error:
            print(f"{text}: no answer: {error}")
            continue
        if number not in judge.cases or graph.raises or not graph.evaluated:
            print(f"{text}: {'returned' if number in judge.cases else 'raised'}; answered {graph.raises}")
        if number in judge.cases and graph.evaluated:
            edges = dict.fromkeys(judge.verdicts(graph.evaluated.route, [judge.cases[number]]))
            counts.update(verdict for _, _, verdict in edges)
            if wrong := [f"{a.name} -> {b.name}" for a, b, verdict in edges if verdict == Verdict.WRONG]:
                print(f"{text}: {', '.join(wrong)}")
                faulty += 1
    for verdict in Verdict:
        print(f"{counts[verdict]:6,} certain edges {verdict}")
    share = counts[Verdict.RIGHT] / (counts[Verdict.RIGHT] + counts[Verdict.WRONG])
    print(f"{share:.2%} of those judged are right; {faulty} of {len(calls)} calls have a wrong one")
    sys.exit(share < TARGET)


if __name__ == "__main__":
    main()
