"""What extensions use and PyTorch's own operators do not: autograd Functions, and questions about the GPU."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from opwalk.base.model import EdgeKind
from opwalk.evaluate.python.foreign import MORE
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Address, Bound, Cell, CppType, Instance, Value, is_known, latent
from opwalk.evaluate.visits import Derivative, Visit
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate import wrappers
from opwalk.frameworks.pytorch.evaluate.autograd import gradient_of, not_recording
from opwalk.frameworks.pytorch.evaluate.environment import ENVIRONMENT
from opwalk.frameworks.pytorch.evaluate.tensors import TENSORS

EXTENSIONS = Primitives()
_CONTEXT = CppType("FunctionCtx")
_MARKS = "mark_dirty mark_non_differentiable set_materialize_grads save_for_forward"
_FUNCTION = "torch.autograd.Function. torch.autograd.function.Function."
_ATTRIBUTES = {
    "cudaDevAttrComputeCapabilityMajor": "major",
    "cudaDevAttrComputeCapabilityMinor": "minor",
    "cudaDevAttrMultiProcessorCount": "multiProcessorCount",
    "cudaDevAttrMaxSharedMemoryPerBlockOptin": "sharedMemPerBlockOptin",
    "cudaDevAttrMaxSharedMemoryPerMultiprocessor": "sharedMemPerMultiprocessor",
    "cudaDevAttrWarpSize": "warpSize",
}
CUDA_CONSTANTS = {"cudaSuccess": 0, **_ATTRIBUTES}


@contextmanager
def _unrecorded(use: Use) -> Iterator[None]:
    """Autograd sees a Function as a whole."""
    was_below, use.machine.is_below_autograd = use.machine.is_below_autograd, True
    try:
        yield
    finally:
        use.machine.is_below_autograd = was_below


@EXTENSIONS.add(_FUNCTION, "apply __call__")
def _apply(use: Use, *values: Value, **keywords: Value) -> Value:
    python, context = use.machine.python, Instance(_CONTEXT)
    function = use.this.type if type(use.this) is Instance else use.this
    is_set_up_apart = python.defines(function, "setup_context", below=use.machine.store.package + ".autograd")
    given = [*values] if is_set_up_apart else [context, *values]
    calls, count = use.frame.visit.calls, len(use.frame.visit.calls)
    with _unrecorded(use):
        result = python.call(python.attribute(function, "forward", use.frame), given, keywords, use.frame)
    if use.machine.is_backward and len(calls) > count:
        if is_set_up_apart:
            aside = use.frame.aside(python)
            python.call(
                python.attribute(function, "setup_context", aside), [context, values, result], {}, aside
            )
        saved = Instance(_CONTEXT, **{name: context[name] for name in context.fields})
        calls[-1].derivative = Derivative(partial(_backward, use, calls[-1], function, saved, result), None)
    if wrappers.needs_gradient(values) is not False:
        for tensor in wrappers.tensors_in([result]):
            use.machine.set(
                tensor, tensor.value._replace(requires_grad=UNKNOWN, is_leaf=UNKNOWN, made_by=UNKNOWN)
            )
    return result


def _backward(use: Use, forward: Visit, function: Value, context: Instance, result: Value) -> None:
    """With what `forward` kept on the context, and a gradient like each of its results."""
    python, node = use.machine.python, forward.node
    frame = Frame(python, forward, python.home(node))
    frame.line = node.line or 0
    gradients = [*map(gradient_of, result)] if type(result) is tuple else [gradient_of(result)]
    # A result that is unknown may be a tuple of any length.
    keywords = {} if is_known(result) else {MORE: UNKNOWN}
    with not_recording(use.machine):
        python.call(python.attribute(function, "backward", frame), [context, *gradients], keywords, frame)
    for call in forward.calls:
        call.kind = EdgeKind.BACKWARD


def apply_in_cpp(use: Use, name: str, arguments: Sequence[Cell]) -> Value:
    """`Function::apply(...)`, or `NotImplemented` for any other call."""
    frame: Frame = use.frame
    owner, _, method = name.rpartition("::")
    if method != "apply" or not owner:
        return NotImplemented
    forward = frame.home.file.callees.meaning(f"{owner}::forward", frame.home.scope).candidates
    if not any("AutogradContext" in "".join(getattr(c.symbol, "parameters", ())[:1]) for c in forward):
        return NotImplemented
    with _unrecorded(use):
        return use.machine.cpp.call_among(
            f"{owner}::forward", forward, [Cell(UNKNOWN), *arguments], (), frame
        )


def _save(use: Use, *tensors: Value) -> None:
    use.machine.set(use.this.fields.setdefault("saved_tensors", latent()), tensors)


def _properties(use: Use, *_: Value) -> Instance:
    found: Instance = ENVIRONMENT["at::cuda::getDeviceProperties"](use)
    found.fields["multi_processor_count"] = found.fields["multiProcessorCount"]
    return found


def _device_attribute(use: Use, into: Value, attribute: Value, *_: Value) -> int:
    use.machine.set(into.cell, _properties(use)[attribute] if is_known(attribute) else UNKNOWN)
    return 0


@EXTENSIONS.add("cutlass.cute.", "compile")
def _compile(use: Use, function: Value, *values: Value, **_: Value) -> Value:
    """Compiling CuTe code is how it comes to run, and what is compiled is only called again."""
    use.machine.python.call(function, [*values], {MORE: UNKNOWN}, use.frame)
    return Bound(lambda *_, **__: None)


def _address(use: Use) -> Address:
    address: Address = TENSORS["at::Tensor::data_ptr"](use)
    return address


EXTENSIONS.table(
    "",
    {
        f"{_CONTEXT.name}.save_for_backward": _save,
        " ".join(f"{_CONTEXT.name}.{name}" for name in _MARKS.split()): lambda use, *_: None,
        "Tensor.data_ptr": _address,
        "c10::Device.index=": lambda use: None if v.name_of(use.this.type) == "CPU" else 0,
        "cudaDeviceGetAttribute": _device_attribute,
        "torch.cuda.is_available": lambda use: use.machine.device == "cuda" or UNKNOWN,
        "torch.cuda.device_count": lambda use: 1,
        "torch.cuda.current_device": lambda use: 0,
        "torch.cuda.set_device torch.cuda.synchronize": lambda use, *_, **__: None,
        "torch.cuda.get_device_properties": _properties,
        "torch.cuda.get_device_capability": lambda use, *_, **__: tuple(
            _properties(use)[part] for part in ("major", "minor")
        ),
        "torch.library.wrap_triton torch._library.triton.wrap_triton torch._library.capture_triton "
        "torch._library.triton.capture_triton": lambda use, kernel: kernel,
    },
)
