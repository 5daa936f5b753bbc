"""Checks the edges of two-thread runs against the machine code: python benchmarks/live_edges.py PYTHON.

Each round is a new process that runs five operators. Needs objdump. Exits 1 if any edge is false.
"""

import argparse
import functools
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from unittest import mock

from opwalk.api.running import record
from opwalk.base.recording import GAP, Frame, Request
from opwalk.binary.elf import ElfFile, ElfSymbol
from opwalk.features.live.frames import Symbolizer
from opwalk.frameworks.pytorch.live.rules import RULES

SETUP = """
import torch, torch.nn.functional as F
torch.set_num_threads(2)
small, large, image = torch.rand(64, 64), torch.rand(1536, 64), torch.rand(4, 16, 48, 48)
"""
CODE = """
for _ in range(5): F.layer_norm(small, (64,))
for _ in range(5): F.group_norm(image, 16)
for _ in range(2): large.sort()
for _ in range(5): large.var(1)
for _ in range(5): F.interpolate(image, scale_factor=2, mode="bilinear")
"""
# The address that an instruction names: its target, or in a comment its slot.
_BRANCH = re.compile(r"\t(?:\w+ )?(?:call|j\w+) +(?:0x([0-9a-f]+)|\*.*?(?:# 0x([0-9a-f]+))?)$", re.MULTILINE)
NAMED, COMPUTED, REGION, UNRECORDED, FALSE = (
    "the caller's code names the callee",
    "the caller calls through a pointer",
    "an OpenMP region runs its body",
    "drawn as unrecorded calls",
    "false",
)
Function = tuple[ElfFile, ElfSymbol]


@functools.cache
def branches(elf: ElfFile, symbol: ElfSymbol) -> list[ElfSymbol | None]:
    """Where the function's calls and jumps out of itself lead, by objdump; None for a computed one."""
    with tempfile.NamedTemporaryFile() as code:
        code.write(elf.code(symbol.address, symbol.size))
        code.flush()
        command = ["objdump", "-D", "-bbinary", "-mi386:x86-64", f"--adjust-vma={symbol.address}", code.name]
        listing = subprocess.check_output(command, text=True)
    addresses = {direct or slot for direct, slot in _BRANCH.findall(listing)}
    targets = {elf.function_at(int(address, 16)) if address else None for address in addresses}
    return list(targets - {symbol})


@functools.cache
def reach(elf: ElfFile, start: ElfSymbol) -> tuple[set[str], bool]:
    """What it calls, also through its cold part and the standard library, and whether it uses a pointer."""
    names: set[str] = set()
    computed, seen, todo = False, {start}, [start]
    while todo:
        for target in branches(elf, todo.pop()):
            computed |= target is None
            if target and target not in seen:
                seen.add(target)
                names.update(target.names)
                name = target.names[0]
                body = target if target.size else definitions(elf).get(name)
                if body and (name.startswith(RULES.unrecorded) or ".cold" in name):
                    todo.append(body)
    return names, computed


@functools.cache
def definitions(elf: ElfFile) -> dict[str, ElfSymbol]:
    """The standard library's templates in this file, which it calls through its PLT."""
    prefixes = elf.name_prefixes(5).tolist()
    standard = tuple(name.encode() for name in RULES.unrecorded)
    addresses = (
        a for a, name in zip(elf.addresses.tolist(), prefixes, strict=True) if name.startswith(standard)
    )
    return {name: symbol for symbol in map(elf.function_at, addresses) if symbol for name in symbol.names}


def judge(callers: set[Function], callees: set[Function]) -> str:
    wanted = {name for _, symbol in callees for name in symbol.names}
    reached = [reach(elf, symbol) for elf, symbol in callers if symbol.size]
    if any(wanted & names for names, _ in reached):
        return NAMED
    if not reached and any("._omp_fn." in name for name in wanted):
        return REGION
    return COMPUTED if any(computed for _, computed in reached) else FALSE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter with PyTorch")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument(
        "--list", action="store_true", help="also print the edges that the code does not name"
    )
    args = parser.parse_args()
    functions: defaultdict[Frame, set[Function]] = defaultdict(set)
    files: dict[str, ElfFile] = {}
    describe = Symbolizer._frame

    def noting_the_code(symbolizer: Symbolizer, address: int) -> Frame:
        frame = describe(symbolizer, address)
        if found := symbolizer.process.find(address):
            functions[frame].add((files.setdefault(str(found[0].elf.path), found[0].elf), found[1]))
        return frame

    edges: Counter[tuple[Frame, Frame]] = Counter()
    for _ in range(args.rounds):
        with mock.patch.object(Symbolizer, "_frame", noting_the_code):
            run = record(Request(CODE, setup=SETUP, python=args.python))
        if (run.method, run.status) != ("native", "finished") or not any(call.thread for call in run.calls):
            sys.exit(f"not a native run on two threads: {run.method}, {run.message}")
        frames = [run.frames[call.frame] for call in run.calls]
        pairs = (
            (frames[c.parent], to) for c, to in zip(run.calls, frames, strict=True) if c.parent is not None
        )
        edges.update(pair for pair in pairs if pair[0].kind != "python" and pair[1] != GAP)

    verdicts = {(a, b): UNRECORDED if a == GAP else judge(functions[a], functions[b]) for a, b in edges}
    for (caller, callee), verdict in verdicts.items():
        if verdict == FALSE or (args.list and verdict != NAMED):
            print(f"{verdict}: {caller.qualified} -> {callee.qualified}")
    for kind in (NAMED, COMPUTED, REGION, UNRECORDED, FALSE):
        counts = [edges[edge] for edge, verdict in verdicts.items() if verdict == kind]
        print(f"{len(counts):6,} edges, {sum(counts):9,} calls: {kind}")
    turned = [judge(functions[b], functions[a]) for a, b in edges if a != GAP]
    print(f"as a control, {turned.count(FALSE):,} of {len(turned):,} are false when turned round")
    sys.exit(FALSE in verdicts.values())


if __name__ == "__main__":
    main()
