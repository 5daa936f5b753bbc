"""Rules for dispatch stubs: each exists, and has a kernel for every device that reaches it."""

import re
from collections import deque
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from opwalk.base.findings import Finding
from opwalk.base.guards import BUILT_WITH, guard_text, is_negated
from opwalk.base.model import Confidence, Edge, EdgeKind, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.features.check.findings import conditional, finding, place_of
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, DEVICE_KEYS, device_of_file, device_of_key
from opwalk.frameworks.pytorch.link.table import Missing
from opwalk.frameworks.pytorch.query import vocabulary
from opwalk.frameworks.pytorch.query.conditions import devices_named
from opwalk.frameworks.pytorch.query.dispatcher import serving

_ABOUT_DEVICES = re.compile("|".join(vocabulary.DEVICE_WORDS.values()))
# Questions about a tensor's shape, dtype or presence, whose answers do not depend on its device.
_ABOUT_DATA = re.compile(
    r"(sym_)?(numel|sizes?|strides?)|n?dim(ension)?|empty|defined|has_value|value|is_contiguous|equals|is_same"
    r"|scalar_type|(common_)?dtype|is_complex|is_floating_point|is(Complex|Floating|Integral)Type|is_conj|is_neg"
)
_ABOUT_DTYPES = re.compile(r"[tT]ype|is_complex")
_WITH_LITERAL = re.compile(r"""\*?\w+ ?([<>]=?|[=!]=) ?(-?[\d.]+|"\w*")""")
_CALLED = re.compile(r"(\w+)\s*\(")
_RESTRICTION = re.compile(r"(?:CHECK|ASSERT|[cC]heck)\w*\([^;]{0,400}|\.(?:cpu|cuda|to)\([^;]{0,100}")
_KERNEL_SUFFIXES = ("kernel", "kernel_{}", "{}_kernel", "kernel_impl", "{}", "kernel_{}_impl")
_USUAL_DEVICES = ("cpu", "cuda")
_FARTHEST_OPERATOR = 8
_FARTHEST_DOUBTFUL = 4


def unknown_stubs(context: TorchContext) -> Iterator[Finding]:
    stubs = [node for node in context.store.nodes(NodeKind.STUB) if node.file]
    for place, gap in context.gaps(Missing.STUB) if context.has_framework else ():
        name = gap.symbol.rpartition("::")[2]
        message = (
            f"a {gap.key} kernel is registered for the stub {gap.symbol}, which is not declared; add "
            f"{terms.STUB_DECLARATION} or correct the name"
        ) + context.nearest(name, (stub.name for stub in stubs))
        doubt = conditional(gap.condition) or context.perhaps_unread(name, place)
        if not context.has_kernels:
            doubt = "a wheel lacks some of the framework's headers"
        if any(stub.name == name for stub in stubs):
            doubt = doubt or "there is one in another namespace"
        yield finding(place, "unknown-stub", gap.symbol, message, doubt=doubt)
    for stub in stubs:
        halves = {symbol.declared for symbol in context.symbols.stubs(stub.name)}
        # Registering needs only the declaration, and the generator defines the stubs that it calls.
        users = context.store.in_edges(stub.id) if len(halves) == 1 else []
        if any(edge.file and edge.file.endswith(terms.SCHEMA_FILE) for edge in context.kernels(stub)):
            continue
        if users and (context.has_framework or True in halves):
            lacking = terms.STUB_DEFINITION if True in halves else terms.STUB_DECLARATION
            message = f"the stub {stub.name} is used at {place_of(users[0])} but has no {lacking}; add one"
            doubt = None if any(map(_is_always_built, users)) else "only some builds use it"
            doubt = doubt or context.perhaps_unread(stub.name, place_of(stub))
            yield finding(place_of(stub), "unknown-stub", stub.name, message, doubt=doubt)


class _Verdict(Enum):
    PASSES = auto()
    MAY_PASS = auto()
    FAILS = auto()


class Reach(NamedTuple):
    """How an operator gets to a stub."""

    route: tuple[Edge, ...]  # its dispatch edge, then calls
    doubt: str | None


def missing_stub_kernels(context: TorchContext) -> Iterator[Finding]:
    store = context.store
    devices = dict.fromkeys((*_USUAL_DEVICES, "mps", *context.options.devices))
    for stub in store.nodes(NodeKind.STUB):
        if not stub.file or not (context.has_kernels or stub.tree in context.own_trees):
            continue  # its registrations cannot be seen
        served = {edge.key for edge in context.kernels(stub)}
        if not served and (found := _without_any_kernel(context, stub)):
            yield found
            continue
        for device in devices:
            if DEVICE_KEYS[device] not in served and (found := _missing_on(context, stub, device)):
                yield found


def _is_always_built(edge: Edge) -> bool:
    return not any(clause[0] == BUILT_WITH for clause in edge.clauses)


def _missing_on(context: TorchContext, stub: Node, device: str) -> Finding | None:
    reach = best_reach(context, stub, device)
    if reach is None:
        return None
    place, key = place_of(reach.route[-1]), DEVICE_KEYS[device]
    advice, doubt = f"add a REGISTER_DISPATCH for it, or keep {device} away", reach.doubt
    # A kernel that was written for the stub and that nothing uses settles whether the device gets there.
    if orphan := _unused_kernel(context, stub, device):
        advice = f"register {orphan.name}, which nothing uses, in {orphan.file}"
        doubt = None if _is_always_built(reach.route[-1]) else doubt
    elif doubt and (reach.route[0].key in ALIAS_KEYS or len(reach.route) > _FARTHEST_DOUBTFUL):
        return None
    callers = (context.store.node(edge.source) for edge in reach.route)
    route = " → ".join(node.name for node in callers if not node.plumbing)
    message = f"{stub.name} has no {key} kernel, but {route} reaches it on {device}; {advice}"
    doubt = doubt or context.perhaps_unread(stub.name, place)
    return finding(place, "missing-stub-kernel", stub.name, message, key=key, doubt=doubt)


def _unused_kernel(context: TorchContext, stub: Node, device: str) -> Node | None:
    store, base = context.store, stub.name.removesuffix("_stub")
    for name in (f"{base}_{suffix.format(device)}" for suffix in _KERNEL_SUFFIXES):
        for node in store.by_name(name):
            is_candidate = node.kind == NodeKind.FUNCTION and not node.condition and not node.generated
            if is_candidate and device_of_file(node.file or "") == device and not store.fan_in(node.id):
                # A use that the index missed would still show in the text.
                text = "\n".join(context.lines(node.tree, node.file or ""))
                if len(re.findall(rf"\b{re.escape(name)}\b", text)) == 1:
                    return node
    return None


def _without_any_kernel(context: TorchContext, stub: Node) -> Finding | None:
    """Whichever branch and device lead to it, the call fails."""
    for call in context.store.in_edges(stub.id):
        caller = context.store.node(call.source)
        if not caller.condition and _is_always_built(call):
            message = f"{stub.name} has no kernel for any device, but {caller.name} uses it; register one"
            doubt = context.perhaps_unread(stub.name, place_of(call))
            return finding(place_of(call), "missing-stub-kernel", stub.name, message, doubt=doubt)
    return None


def best_reach(context: TorchContext, stub: Node, device: str) -> Reach | None:
    """Walks back from the stub to an operator, by the surest and then the shortest route."""
    store = context.store
    queue: deque[tuple[str, Reach]] = deque([(stub.id, Reach((), None))])
    seen: set[tuple[str, bool]] = set()
    doubtful = None
    while queue:
        target, (route, doubt) = queue.popleft()
        for edge in store.in_edges(target) if len(route) < _FARTHEST_OPERATOR else ():
            caller = store.node(edge.source)
            if caller.kind in (NodeKind.OPERATOR, NodeKind.STUB):
                if route and (reach := _entered(context, Reach((edge, *route), doubt), caller, device)):
                    if reach.doubt is None:
                        return reach
                    if doubtful is None or doubtful.route[0].key in ALIAS_KEYS:
                        doubtful = reach
            elif _may_run_on(context, edge, caller, device, calls_stub=not route):
                further = Reach((edge, *route), doubt or _hop_doubt(edge, caller, store.node(target), device))
                if (caller.id, bool(further.doubt)) not in seen:
                    seen.add((caller.id, bool(further.doubt)))
                    queue.append((caller.id, further))
    return doubtful


def _entered(context: TorchContext, reach: Reach, owner: Node, device: str) -> Reach | None:
    """`reach`, if its dispatch edge is the one that the device takes."""
    entry = reach.route[0]
    if entry.kind != EdgeKind.DISPATCH:
        return None
    if device_of_key(entry.key or "") == device:
        return reach._replace(doubt=reach.doubt or conditional(guard_text(entry.clauses)))
    if entry.key not in ALIAS_KEYS or entry not in serving(context.kernels(owner), DEVICE_KEYS[device]):
        return None
    # A composite kernel is offered every device, whether or not it is meant for it.
    if device not in _USUAL_DEVICES:
        return None
    bodies = "".join(context.source(context.store.node(edge.source)) for edge in reach.route[1:])
    restricts = any(map(_ABOUT_DEVICES.search, _RESTRICTION.findall(bodies)))
    return reach._replace(doubt="it checks its device") if restricts else reach


def _may_run_on(context: TorchContext, edge: Edge, caller: Node, device: str, *, calls_stub: bool) -> bool:
    is_for_device = device_of_file(caller.file or "") in (None, device)
    if caller.kind not in (NodeKind.FUNCTION, NodeKind.KERNEL) or not is_for_device:
        return False
    if any(clause[0] != BUILT_WITH and _verdict(clause, device) == _Verdict.FAILS for clause in edge.clauses):
        return False
    if calls_stub:
        # `stub(kCPU, ...)` picks the device itself.
        line = (edge.line or 1) - 1
        text = " ".join(context.lines(edge.tree, edge.file or "")[line : line + 2])
        name = re.escape(context.store.node(edge.target).name)
        chosen = re.search(rf"\b{name}\s*\(\s*(?:\w+::)*k?([A-Z]{{3,4}})\s*,", text)
        return not chosen or chosen[1] == DEVICE_KEYS[device]
    return True


def _hop_doubt(edge: Edge, caller: Node, callee: Node, device: str) -> str | None:
    is_passed_on = edge.kind == EdgeKind.REFERENCE
    if edge.confidence == Confidence.AMBIGUOUS and not callee.traits & NodeTrait.FUNCTOR:
        return f"{caller.name} may mean another overload"
    if is_passed_on and callee.kind != NodeKind.STUB and not callee.traits & NodeTrait.FUNCTOR:
        return f"{caller.name} only passes {callee.name} on"
    for clause in edge.clauses:
        if clause[0] == BUILT_WITH:
            return conditional(clause[1:])
        # A backend that covers only some cases may steer around the stub in ways that its name does not show.
        if _verdict(clause, device) != _Verdict.PASSES or device not in _USUAL_DEVICES:
            return f"{caller.name} only gets there if {guard_text([clause])}"
    return conditional(caller.condition)


def _verdict(clause: str, device: str) -> _Verdict:
    """Whether ordinary inputs on the device get past a condition."""
    text = clause[1:]
    named = devices_named(text)
    if is_negated(clause):
        # The usual route is what remains after the special cases, unless one of them is this device.
        if device in named or ("!" in text and named):
            narrowed = "||" not in text and not all(map(_ABOUT_DEVICES.search, text.split("&&")))
            return _Verdict.PASSES if narrowed else _Verdict.FAILS if "!" not in text else _Verdict.MAY_PASS
        denied = re.findall(r"![\w:.>-]*?(\w+)\b(?![.:-])", text)
        return _Verdict.PASSES if all(map(_ABOUT_DATA.fullmatch, denied)) else _Verdict.MAY_PASS
    if named:
        return _Verdict.MAY_PASS if device in named or "!" in text else _Verdict.FAILS
    called = _CALLED.findall(text)
    is_about_data = all(map(_ABOUT_DATA.fullmatch, called)) if called else _WITH_LITERAL.fullmatch(text)
    # A branch for one dtype may be one that this device does not support.
    return _Verdict.PASSES if is_about_data and not _ABOUT_DTYPES.search(text) else _Verdict.MAY_PASS
