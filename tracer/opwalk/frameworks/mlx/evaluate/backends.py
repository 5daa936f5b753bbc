"""Streams, and each backend's way of running work: a queued lambda, a Metal kernel or a CUDA graph."""

import re
from collections.abc import Callable

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.evaluate import operators
from opwalk.evaluate.cpp.calls import Functions
from opwalk.evaluate.cpp.shaders import launch_shader
from opwalk.evaluate.cpp.standard import STANDARD
from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.rules import Primitives, Use, called
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Instance, Pointer, Value, is_known, shown
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import CPU, CUDA, METAL
from opwalk.frameworks.mlx.evaluate import values as v
from opwalk.frameworks.mlx.link.kernels import compiled_kernels, kernels_called
from opwalk.link.cpp.shaders import shaders_named
from opwalk.link.symbols import FunctionSymbol

BACKENDS = Primitives()
_CORE = f"{terms.CORE}::"
_PIPELINE, _LIBRARY, _JIT_KERNEL = (
    CppType("MTL::ComputePipelineState"),
    CppType("MTL::Library"),
    CppType("CUfunction"),
)
_INSTANTIATION = re.compile(r'host_name\("([^"]*)"\)\]\]\s*\[\[kernel\]\]\s*decltype\((\w+)')
_WRITTEN = "its kernel is written at run time"
_THREADS_PER_GROUP, _ALIGNMENT = 1024, 32


def _object(name: str) -> Callable[..., Value]:
    return lambda use, *_: Instance(CppType(_CORE + name), index=0)


def _stream(use: Use, given: Value = None, default: Value = None) -> Value:
    """Where nothing is known of the stream, it is the default one."""
    types = (v.device_type(each) for each in (given, default))
    return v.stream(next((each for each in types if is_known(each) and each), use.machine.default_device))


def _run_task(use: Use, task: Value, *given: Value) -> None:
    before, use.machine.is_in_task = use.machine.is_in_task, True
    try:
        called(use, task, *given)
    finally:
        use.machine.is_in_task = before


def _same_device(use: Use, a: Value, b: Value) -> Value:
    return operators.equal(v.device_type(a), v.device_type(b))


BACKENDS.table(
    _CORE,
    {
        "to_stream default_stream new_stream": _stream,
        "default_device": lambda use: v.device(use.machine.default_device),
        "Device::Device": lambda use, of_type, *_: v.device(v.device_type(of_type)),
        "Device::operator== Stream::operator==": _same_device,
        "Device::operator!= Stream::operator!=": lambda *given: operators.negated(_same_device(*given)),
        "metal::is_available": lambda use: use.machine.device == METAL,
        "cu::is_available": lambda use: use.machine.device == CUDA,
        "gpu::is_available": lambda use: use.machine.device != CPU,
        "cpu::is_available": lambda use: True,
        # No transform is under way.
        "detail::in_tracing detail::in_dynamic_tracing detail::in_grad_tracing": lambda use: False,
        "detail::in_export_tracing detail::retain_graph": lambda use: False,
        "env::get_var": lambda use, name, default: use.machine.setting(name, default),
        "cpu::get_command_encoder": _object("cpu::CommandEncoder"),
        "cpu::CommandEncoder::dispatch": _run_task,
    },
)


def launch_metal(use: Use, *given: Value) -> Value:
    """For any function that gets a kernel: its name is the first string."""
    name = next((each for each in given if type(each) is str or not is_known(each)), UNKNOWN)
    use.machine.progress += 1
    calls, count = use.frame.visit.calls, len(use.frame.visit.calls)
    if function := type(name) is str and use.machine.instantiated.get(name):
        for kernel in kernels_called(use.machine.store.symbols, function, use.frame.home.path):
            use.frame.record(use.machine.store.node(kernel), EdgeKind.LAUNCH)
    else:
        launch_shader(use, name)
    is_whole = type(name) is str and "?" not in name
    for visit in calls[count:] if is_whole else ():
        visit.because = visit.because or f'it is asked for as "{name}"'
    if is_whole and not shaders_named(use.machine.store.symbols, (name,)) and not function:
        del calls[count:]
        is_written = any(
            type(each) is Instance and each.type == _LIBRARY and each["is_written"] for each in given
        )
        use.frame.visit.cut = _WRITTEN if is_written else f'no Metal kernel is named "{name}"'
        if not is_written and not use.machine.open_loops and _is_sure(use):
            use.machine.unmet[name] = use.frame.place
    return Instance(_PIPELINE, index=0)


def _is_sure(use: Use) -> bool:
    """Whether no open fork stands between the traced call and the present line."""
    visits = [use.machine.top]
    while visits[-1] is not use.frame.visit and visits[-1].calls:
        visits.append(visits[-1].calls[-1])
    return all(decision.truth is not None for visit in visits for decision in visit.decisions)


def _library(use: Use, name: Value, source: Value = None) -> Value:
    """Writing its source says which template each name stands for."""
    count = len(use.frame.visit.calls)
    if is_written := type(source) is Closure:
        called(use, source)
    del use.frame.visit.calls[count:]
    return Instance(_LIBRARY, is_written=is_written)


def _instantiate(use: Use, name: str, function: str, *_: Value) -> str:
    use.machine.instantiated[name] = function
    return ""


def _format(use: Use, form: Value, *given: Value) -> Value:
    text = STANDARD["fmt::format"](use, form, *given)
    use.machine.instantiated.update(_INSTANTIATION.findall(text) if type(text) is str else ())
    return text


def concatenate(use: Use, target: Cell, *parts: Cell) -> None:
    """It writes to its first argument. A part that is unknown reads "?", so that the rest still tells."""
    values = (cell.value for cell in (target, *parts))
    use.machine.set(target, "".join(shown(int(each) if type(each) is bool else each) for each in values))


def _run_cudnn_graph(use: Use, *_: Value) -> Value:
    """A method that a class inherits from cuDNN's own."""
    use.machine.cpp.leave_trees("fe::graph::Graph::execute", use.frame)
    return UNKNOWN


def _generation(use: Use) -> int:
    return int(re.findall(r"\d+", use.machine.assume("metal_architecture"))[-1])


BACKENDS.table(
    f"{_CORE}metal::",
    {
        "device": _object("metal::Device"),
        "get_command_encoder": _object("metal::CommandEncoder"),
        "Device::get_kernel": launch_metal,
        "Device::get_library": _library,
        "Device::get_architecture": lambda use: use.machine.assume("metal_architecture"),
        "Device::get_architecture_gen": _generation,
        "is_nax_available": lambda use: use.machine.assume("metal_nax"),
    },
)
BACKENDS.table(
    "",
    {
        f"{_CORE}get_template_definition": _instantiate,
        "fmt::format": _format,
        f"{_PIPELINE.name}::maxTotalThreadsPerThreadgroup": lambda use: _THREADS_PER_GROUP,
        "MTL::Size": lambda use, x, y, z: Instance(CppType("MTL::Size"), width=x, height=y, depth=z),
        # Nothing is cached yet, and fresh memory is aligned.
        f"{_CORE}LRUCache::find {_CORE}LRUCache::end": lambda use, *_: None,
        f"{_CORE}LRUCache::emplace": lambda use, *entry: (Pointer(Cell(entry)), True),
        f"{_CORE}get_alignment": lambda use, array: _ALIGNMENT,
        "fe::error_t::is_bad": lambda use: not use.machine.assume("cudnn_accepts"),
        "execute": _run_cudnn_graph,
        "cuda::ceil_div": lambda use, a, b: (a + b - 1) // b,
    },
)


def _add_kernel_node(use: Use, kernel: Value, *_: Value) -> None:
    store, frame = use.machine.store, use.frame
    use.machine.progress += 1
    if type(kernel) is Instance and kernel.type == _JIT_KERNEL:
        found = compiled_kernels(store.symbols, kernel["name"]) if type(kernel["name"]) is str else []
        if type(kernel["name"]) is str and use.machine.cpp.leave_trees(
            kernel["name"].partition("<")[0], frame
        ):
            return
    else:
        choices = getattr(kernel, "options", None) or [kernel]
        named = (c.symbol for each in choices if type(each) is Functions for c in each.candidates)
        found = [symbol.id for symbol in named if isinstance(symbol, FunctionSymbol) and symbol.id]
    # With the value unknown, any kernel that the function names may be meant.
    found = found or [
        edge.target for edge in store.out_edges(frame.visit.node.id) if edge.kind == EdgeKind.LAUNCH
    ]
    nodes = [node for node in map(store.node, dict.fromkeys(found)) if node.kind == NodeKind.KERNEL]
    for node in nodes:
        frame.record(node, EdgeKind.LAUNCH).is_certain &= len(nodes) == 1
    if not nodes:
        frame.visit.cut = "which kernel it adds to the graph is unknown"


def _jit_kernel(use: Use, name: Value, *_: Value) -> Value:
    return Instance(_JIT_KERNEL, name=name)


BACKENDS.table(
    f"{_CORE}cu::",
    {
        "device CommandEncoder::device": _object("cu::Device"),
        "get_command_encoder": _object("cu::CommandEncoder"),
        "get_jit_module": _object("cu::JitModule"),
        "JitModule::get_kernel": _jit_kernel,
        "JitModule::get_kernel_and_dims": lambda *given: (_jit_kernel(*given), UNKNOWN),
        "CommandEncoder::add_kernel_node CommandEncoder::add_kernel_node_ex": _add_kernel_node,
        "CommandEncoder::add_kernel_node_raw": _add_kernel_node,
        "Device::compute_capability_major": lambda use: int(use.machine.assume("compute_capability")),
        "Device::compute_capability_minor": lambda use: round(
            use.machine.assume("compute_capability") % 1 * 10
        ),
    },
)
