"""Checks C++ calls, by overload, against machine code: python benchmarks/cpp_edges.py TREE PYTHON.

The interpreter's PyTorch must be the tree's release, built for x86-64 with its symbols.
Exits 1 if fewer than 99% of the `exact` edges that can be judged are right.
"""

import argparse
import functools
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

import opwalk
from opwalk.base.model import Confidence, Edge, EdgeKind, Graph, Node, NodeKind
from opwalk.binary.demangle import Symbol, parse_symbol, split_arguments
from opwalk.binary.elf import ElfFile
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.read.cpp.heads import parse_declarator

TARGET = 0.99
INLINING_DEPTH = 4
# Tried at every byte. A chance match would have to land on the first byte of a function of the right name.
_BRANCH = re.compile(rb"[\xe8\xe9](?=(....))", re.DOTALL)
_LENGTH = re.compile(r"L?(\d+)")
_NOISE = {"const", "std", "c10", "at", "torch", "jit", "allocator", "char_traits", "__cxx11", "detail"}
# A symbol spells out what the source abbreviates.
_ALIASES = (
    {"int64_t": "long", "int32_t": "int", "int16_t": "short", "int8_t": "signed char"}
    | {"uint64_t": "unsigned long", "uint32_t": "unsigned int", "uint8_t": "unsigned char"}
    | {"size_t": "unsigned long", "DeviceIndex": "signed char", "ostream": "basic_ostream"}
    | {"string": "basic_string char", "string_view": "basic_string_view char"}
    | {"TensorList": "ArrayRef Tensor", "ITensorListRef": "IListRef Tensor"}
    | {"IntArrayRef": "ArrayRef long", "SymIntArrayRef": "ArrayRef SymInt"}
    | {"DimnameList": "ArrayRef Dimname", "OptionalIntArrayRef": "OptionalArrayRef long"}
    | {"Variable": "Tensor", "variable_list": "vector Tensor", "Stack": "vector IValue"}
)


class Verdict(StrEnum):
    RIGHT = "right: the code calls that very overload"
    WRONG = "wrong: it calls only others of the name"
    INLINED = "not judged: the callee may be inlined, and other calls explain the namesakes"
    ALIKE = "not judged: the symbol fits several definitions"
    NO_CALL = "not judged: the code calls nothing of the name"
    NO_CALLER = "not judged: the caller has no symbol of its own"


def words(written: str) -> set[str]:
    found = re.findall(r"\w+|\*|&&", written)
    return {part for word in found for part in _ALIASES.get(word, word).split()} - _NOISE


def likeness(symbol: Symbol, node: Node) -> float | None:
    """How well the symbol's parameters match the definition's. It does not ask the linker's types."""
    specialization, _, listed = node.signature.partition("(")
    written = [parse_declarator(part).type for part in split_arguments(f"({listed}") if part != "void"]
    if symbol.parameters is None:
        return 0
    if len(written) != len(symbol.parameters) and "..." not in listed:
        return None
    pairs = [(words(a), words(b)) for a, b in zip(written, symbol.parameters, strict=False)]
    score = sum(len(a & b) / len(a | b) for a, b in pairs if a | b)
    if specialization:
        score += 0.5 if words(specialization) <= words(" ".join(symbol.template_arguments)) else -0.5
    return score


def spelled_names(mangled: str) -> Iterator[str]:
    """The scopes and name that a symbol starts with, which is far cheaper than demangling it."""
    found = _LENGTH.search(mangled, 0, 8)
    while found:
        end = found.end() + int(found[1])
        yield mangled[found.end() : end]
        found = _LENGTH.match(mangled, end)


class MachineCode:
    def __init__(self, library: Path) -> None:
        self._elf = ElfFile(library)
        self.function_at = functools.cache(self._elf.function_at)
        self.parse = functools.cache(parse_symbol)
        self._starts = set(self._elf.addresses.tolist())
        self._spelled: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for function in filter(None, map(self.function_at, sorted(self._starts))):
            for name in function.names:
                for last in [*spelled_names(name)][-1:]:
                    self._spelled[last].append((function.address, name))

    def symbols(self, qualified: str) -> Iterator[tuple[int, Symbol]]:
        """Its instances, clones, cold parts and lambdas."""
        *scopes, name = qualified.split("::")
        # A constructor, an operator or a class template's method is filed under its class.
        for spelled in {name, *scopes[-1:]}:
            for address, mangled in self._spelled.get(spelled, ()):
                if (symbol := self.parse(mangled)).qualified == qualified:
                    yield address, symbol

    def calls(self, address: int) -> Iterator[tuple[Symbol, str]]:
        """With the source file of each static one."""
        function = self.function_at(address)
        for branch in _BRANCH.finditer(self._elf.code(address, function.size if function else 0)):
            target = address + branch.end(1) + int.from_bytes(branch[1], "little", signed=True)
            is_start = target in self._starts or (target > 0 and not target % 8 and target < len(self))
            if is_start and (callee := self.function_at(target)) and callee.address == target:
                symbols = map(self.parse, callee.names)
                yield from ((symbol, callee.unit) for symbol in symbols if not symbol.local)

    def __len__(self) -> int:
        return int(self._elf.addresses[-1])


class Judge:
    def __init__(self, graph: Graph, code: MachineCode) -> None:
        self._code = code
        self.nodes = {
            n.id: n for n in graph.nodes.values() if n.kind == NodeKind.FUNCTION and not n.generated
        }
        self.edges = [
            e for e in graph.edges if e.kind == EdgeKind.CALL and {e.source, e.target} <= self.nodes.keys()
        ]
        self._callees: defaultdict[str, set[Node]] = defaultdict(set)
        for edge in self.edges:
            self._callees[edge.source].add(self.nodes[edge.target])
        self._named: defaultdict[str, list[Node]] = defaultdict(list)
        for node in self.nodes.values():
            if not (node.file or "").endswith((".cu", ".cuh", ".mm")):
                self._named[node.qualified].append(node)
        self.definitions = functools.cache(self._definitions)
        self.called = functools.cache(self._called)

    def _definitions(self, symbol: Symbol, unit: str) -> list[Node]:
        """Those that a symbol fits best."""
        scores = {
            node: score
            for node in self._named.get(symbol.qualified, ())
            if not unit or is_header(node) or unit.startswith(Path(node.file or "").name)
            if (score := likeness(symbol, node)) is not None
        }
        return [node for node, score in scores.items() if score == max(scores.values())]

    def _called(self, caller: Node) -> set[tuple[Symbol, str]] | None:
        own = [
            address
            for address, symbol in self._code.symbols(caller.qualified)
            if (function := self._code.function_at(address))
            and self.definitions(symbol, function.unit) == [caller]
        ]
        calls = {call for address in own for call in self._code.calls(address)}
        return {call for call in calls if not is_implicit(call[0])} if own else None

    def namesakes(self, edge: Edge) -> dict[Symbol, list[Node]]:
        name = Symbol(self.nodes[edge.target].qualified).name
        called = self.called(self.nodes[edge.source]) or ()
        found = {symbol: self.definitions(symbol, unit) for symbol, unit in called if symbol.name == name}
        # A jump to its own cold part looks like a call of itself.
        itself = [] if edge.source == edge.target else [self.nodes[edge.source]]
        return {symbol: nodes for symbol, nodes in found.items() if not itself or nodes != itself}

    def verdict(self, edge: Edge) -> Verdict:
        caller, callee = self.nodes[edge.source], self.nodes[edge.target]
        if self.called(caller) is None:
            return Verdict.NO_CALLER
        namesakes = self.namesakes(edge).values()
        if not namesakes:
            return Verdict.NO_CALL
        if [callee] in namesakes:
            return Verdict.RIGHT
        if any(callee in definitions for definitions in namesakes):
            return Verdict.ALIKE
        reached = self._through_inlining(caller)
        # A namesake with no definition in the tree is generated code's or the standard library's.
        are_explained = all(not found or not reached.isdisjoint(found) for found in namesakes)
        return Verdict.INLINED if can_inline(caller, callee) and are_explained else Verdict.WRONG

    def _through_inlining(self, caller: Node) -> set[Node]:
        reached, level = set[Node](), {caller}
        for _ in range(INLINING_DEPTH):
            level = {
                callee for node in level if can_inline(caller, node) for callee in self._callees[node.id]
            }
            reached |= level
        return reached


def is_implicit(symbol: Symbol) -> bool:
    """A copy or move constructor, which the compiler calls where the source shows no call."""
    owner = symbol.qualified.rpartition("::")[0]
    first, *others = symbol.parameters or ("",)
    is_constructor = owner.rpartition("::")[2] == symbol.name
    return is_constructor and not others and bool(re.match(rf"{re.escape(owner)}(<.*>)?( const&|&&)$", first))


def is_header(node: Node) -> bool:
    return (node.file or "").endswith(HEADER_SUFFIXES)


def can_inline(caller: Node, callee: Node) -> bool:
    return is_header(callee) or callee.file == caller.file


def report(judge: Judge, listed: list[Verdict]) -> float:
    """Returns the precision of `exact` edges."""
    verdicts = {edge: judge.verdict(edge) for edge in judge.edges}
    for edge, verdict in verdicts.items():
        if verdict in listed and edge.confidence == Confidence.EXACT:
            callee = judge.nodes[edge.target]
            print(f"{verdict.name} {edge.file}:{edge.line} -> {callee.qualified}{callee.signature}")
            for symbol in judge.namesakes(edge):
                print(f"    calls {symbol.qualified}({', '.join(symbol.parameters or ())})")
    counts = Counter((edge.confidence, verdict) for edge, verdict in verdicts.items())

    def share(confidence: Confidence, *against: Verdict) -> float:
        right = counts[confidence, Verdict.RIGHT]
        return right / max(right + sum(counts[confidence, verdict] for verdict in against), 1)

    print(*(f"{confidence:>10}" for confidence in Confidence))
    for verdict in Verdict:
        print(*(f"{counts[confidence, verdict]:10,}" for confidence in Confidence), verdict)
    print(*(f"{share(each, Verdict.WRONG):10.2%}" for each in Confidence), "precision")
    floors = (share(each, Verdict.WRONG, Verdict.INLINED) for each in Confidence)
    print(*(f"{floor:10.2%}" for floor in floors), "precision, if all that may be inlined are wrong")
    return share(Confidence.EXACT, Verdict.WRONG)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a PyTorch checkout")
    parser.add_argument("python", help="an interpreter with the same release")
    names = [verdict.name.lower() for verdict in Verdict]
    parser.add_argument("--list", nargs="+", default=[], choices=names, help="print these `exact` edges")
    args = parser.parse_args()
    locate = "import importlib.util as u; print(u.find_spec('torch').origin)"
    package = Path(subprocess.check_output([args.python, "-c", locate], text=True).strip()).parent
    with opwalk.open_index(args.tree) as index:
        graph = index.export()
    judge = Judge(graph, MachineCode(package / "lib" / "libtorch_cpu.so"))
    sys.exit(report(judge, [Verdict[name.upper()] for name in args.list]) < TARGET)


if __name__ == "__main__":
    main()
