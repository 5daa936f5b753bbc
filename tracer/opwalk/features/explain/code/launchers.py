"""The calls of a vendor's library that can launch one of its kernels, judged by the words they share."""

import re

from opwalk.base.explained import Cited, citation
from opwalk.base.model import Node, NodeKind, place_of
from opwalk.features.explain.rules import Context

# What a kernel's name says, and what the functions that launch it are called. Both are in lower case.
_WORK = (
    (r"dgrad", r"convolutionbackwarddata$|backendexecute"),
    (r"wgrad", r"convolutionbackward(filter|weights)$|backendexecute"),
    (
        r"fprop|conv|winograd|implicit_gemm|scudnn|n[ch]{2}w[ct]|nhwc|fft\dd",
        r"convolutionforward$|backendexecute",
    ),
    (r"bn_fw|batchnorm_fw", r"batchnormalizationforward(training|inference)(ex)?$"),
    (r"bn_bw|batchnorm_bw", r"batchnormalizationbackward(ex)?$"),
    (r"rnn|lstm|gru", r"rnn(forward|backward)"),
    (r"sendrecv", r"(send|recv)$"),
    (r"(?<![a-z\d])(s|sm\d+_simt_s)gemm|f32f32", r"(sgemm(stridedbatched)?|ltmatmul)$"),
    (r"(?<![a-z\d])dgemm|f64f64", r"(dgemm(stridedbatched)?|ltmatmul)$"),
    (r"gemv", r"(gemv|gemm(stridedbatched)?(ex)?)$"),
    (r"gemm|nvjet|splitk|cijk_", r"(gemm(stridedbatched)?ex|sgemmex|ltmatmul)$"),
    (r"fft|radix\d", r"fft(xt)?exec"),
)
# One function may serve several kinds of work. A caller's own name tells which it asks for.
_CALLERS = (
    (r"fprop|[dw]grad|conv", r"conv"),
    (r"i8|int8|imma", r"int8"),
    (r"e4m3|e5m2|fp8|nvjet_[qr]", r"scaled"),
    (r"", r"^(?!.*(int8|scaled))"),
)
_PREFIX = re.compile(r"^[a-z]+(?=[A-Z])|.*::")
_SHORTEST_STEM = 4


def _functions(context: Context, library: str, kernel: str) -> list[Node]:
    own = [node for node in context.store.nodes(NodeKind.EXTERNAL) if node.signature == library]
    if exact := [node for node in own if node.qualified == kernel.partition("(")[0]]:
        return exact
    kernel = kernel.lower()
    wanted = next((function for work, function in _WORK if re.search(work, kernel)), None)
    if wanted and (doing := [node for node in own if re.search(wanted, node.name.lower())]):
        return doing
    stems = {node: _PREFIX.sub("", node.name).lower() for node in own}
    sharing = {
        node: len(stem) for node, stem in stems.items() if len(stem) >= _SHORTEST_STEM and stem in kernel
    }
    return [node for node, length in sharing.items() if length == max(sharing.values())]


def launchers(context: Context, library: str, kernel: str) -> list[tuple[Cited, str]]:
    """One call in each caller, with the name of the function that it calls."""
    store, found = context.store, dict[str, tuple[Cited, str]]()
    for function in _functions(context, library, kernel):
        for edge in store.in_edges(function.id):
            if place := place_of(edge):
                caller = citation(store.node(edge.source), place)
                found.setdefault(edge.source, (caller, function.name))
    wanted = next(caller for work, caller in _CALLERS if re.search(work, kernel.lower()))
    calls = [call for call in found.values() if re.search(wanted, call[0].name.lower())] or [*found.values()]
    return [call for call in calls if not re.search(context.rules.repeating_files, _file(call[0]))] or calls


def _file(caller: Cited) -> str:
    return caller.place.file if caller.place else ""
