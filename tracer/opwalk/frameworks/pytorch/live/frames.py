"""Tells PyTorch's operators, bindings, derivatives and generated code by their symbols."""

from collections.abc import Iterable

from opwalk.base.model import NodeKind
from opwalk.base.names import last_part
from opwalk.base.recording import Frame
from opwalk.binary.demangle import Symbol
from opwalk.binary.process import Library
from opwalk.features.live.frames import Symbolizer
from opwalk.frameworks.pytorch.live import naming


class TorchSymbolizer(Symbolizer):
    def __init__(self, libraries: Iterable[Library], operators: Iterable[str]) -> None:
        super().__init__(libraries)
        self._operators = {naming.operator_struct(o): o for o in operators if o.startswith("aten::")}
        names = {last_part(name) for name in self._operators.values()}
        # The generated C++ API: `at::empty`, `at::empty_symint` and so on.
        self._shims = {f"at::{name}{suffix}" for name in names for suffix in naming.SHIM_SUFFIXES}

    def classify(self, frame: Frame, symbol: Symbol) -> Frame:
        name = frame.qualified
        struct = name.removeprefix(naming.OPERATOR_SCOPE).removesuffix("::call")
        if name == f"{naming.OPERATOR_SCOPE}{struct}::call" and not symbol.local:
            name = self._operators.get(struct, f"aten::{struct}")
            return Frame(NodeKind.OPERATOR, name.removeprefix("aten::"), name, frame.symbol, frame.library)
        generated, key = _origin(frame)
        generated |= name in self._shims
        plumbing = frame.plumbing or bool(naming.PLUMBING.match(name))
        frame = frame._replace(plumbing=plumbing, generated=generated, key=key)
        if derivative := naming.DERIVATIVE.match(name):
            return frame._replace(kind=NodeKind.DERIVATIVE, name=derivative[1], generated=True)
        rest = (symbol.parameters or ())[1:]
        is_called_by_python = rest and all(map(naming.PYTHON_OBJECT.match, rest))
        if naming.BINDING.match(name) and (generated or is_called_by_python):
            return frame._replace(kind=NodeKind.BINDING)
        return frame._replace(plumbing=plumbing or generated)


def _origin(frame: Frame) -> tuple[bool, str | None]:
    """Whether the function is generated, and the dispatch key that it serves."""
    adapter = frame.qualified.startswith("c10::impl::") and bool(naming.KERNEL_ADAPTER.match(frame.symbol))
    shim = bool(naming.GENERATED_SHIMS.match(frame.qualified))
    for pattern, key in naming.GENERATED_UNITS:
        if match := pattern.fullmatch(frame.file):
            # A header's static functions are compiled into generated files too.
            generated = shim or bool(naming.GENERATED_NAMES.match(frame.qualified))
            return generated, (match.groupdict().get("key") or key) if adapter else None
    keys = (key for space, key in naming.KEY_NAMESPACES.items() if space in frame.symbol)
    return shim, next(keys, "") if adapter else None
