"""Apple GPUs: shaders that are asked for by name, blocks that a queue runs, and graphs that are cached."""

from opwalk.evaluate.rules import Primitives, Use, called
from opwalk.evaluate.values import UNKNOWN, Value
from opwalk.frameworks.pytorch.read.dialect import TorchDialect

METAL = Primitives()
_SCOPE = "at::native::mps::"


@METAL.add(f" {_SCOPE}", "dispatch_sync dispatch_sync_with_rethrow")
def _on_queue(use: Use, queue: Value, block: Value) -> None:
    called(use, block)


@METAL.add(_SCOPE, "LookUpOrCreateCachedGraph")
def _graph(use: Use, key: Value, build: Value) -> Value:
    """It is built on the first call only, but that says what every call runs."""
    called(use, build, UNKNOWN, UNKNOWN)
    return UNKNOWN


# The second scope is that of an object whose type is unknown.
@METAL.add(f"{_SCOPE}MetalShaderLibrary:: ::", TorchDialect.kernel_lookups.replace("|", " "))
def _shader(use: Use, name: Value, *_: Value) -> Value:
    from opwalk.evaluate.cpp.shaders import launch_shader  # no other device needs it

    return launch_shader(use, name)
