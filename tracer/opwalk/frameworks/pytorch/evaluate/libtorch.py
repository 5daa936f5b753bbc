"""libtorch's modules and smart pointers. A holder or a pointer stands for the object that it holds."""

from opwalk.evaluate.cpp.calls import class_of
from opwalk.evaluate.cpp.objects import INHERITED_CONSTRUCTOR
from opwalk.evaluate.cpp.standard import STANDARD
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Instance, Items, Unknown, Value, is_known
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate.autograd import RUNS_DERIVATIVES
from opwalk.link.cpp.types import Type

LIBTORCH = Primitives()
_MODULE, _SEQUENCE = "torch::nn::Module::", "torch::nn::SequentialImpl"


@LIBTORCH.add(f"{terms.MODULE_HOLDER}::", INHERITED_CONSTRUCTOR)
def _hold(use: Use, *given: Value) -> Value:
    held = _held_by(use, use.this)
    if held is None or any(each is None for each in given[:1]):
        return Unknown(type=use.this)
    if len(given) == 1 and class_of(given[0]) == held.name:
        return given[0]
    return use.machine.cpp.construct(held, [*map(Cell, given)], use.frame)


def _held_by(use: Use, holder: CppType) -> CppType | None:
    held = use.machine.cpp.library.callees_for(holder.name, use.frame.home.file).held(Type(holder.name))
    return CppType(held.name) if held else None


@LIBTORCH.add(f"{terms.MODULE_HOLDER}::", "operator()")
def _forward_of_unknown(use: Use, *values: Value) -> Value:
    return _forward(use._replace(this=Unknown(type=_held_by(use, use.this.type))), *values)


@LIBTORCH.add(_MODULE, "operator()")
def _forward(use: Use, *values: Value) -> Value:
    return use.machine.cpp.call_method(use.this, "forward", [*map(Cell, values)], (), use.frame)


@LIBTORCH.add(_MODULE, "train")
def _train(use: Use, is_on: Value = True) -> None:
    """Its children are the modules among its fields."""
    for name, field in use.this.fields.items():
        if name == "is_training_":
            use.machine.set(field, is_on)
        held = field.value.value if type(field.value) is Items else (field.value,)
        for child in (each for each in held if type(each) is Instance) if is_known(held) else ():
            _train(use._replace(this=child), is_on)


@LIBTORCH.add(f"{_SEQUENCE}::", "push_back")
def _append(use: Use, *named: Value) -> None:
    modules = use.this["modules"]
    use.machine.set(modules, (*modules, named[-1]))


@LIBTORCH.add(f"{_SEQUENCE}::", "forward")
def _in_turn(use: Use, value: Value) -> Value:
    if type(use.this) is not Instance:
        use.machine.following.lost_call(use.frame, "its modules", [value], "which they are is unknown")
        return UNKNOWN
    for module in use.this["modules"]:
        value = _forward(use._replace(this=module), value)
    return value


@LIBTORCH.add("at::Tensor::", "_backward")
def _run_engine(use: Use, *_: Value) -> None:
    use.frame.visit.cut = RUNS_DERIVATIVES


LIBTORCH[f"{_SEQUENCE}::SequentialImpl"] = lambda use, *modules: Instance(
    CppType(_SEQUENCE), modules=Items(modules)
)
LIBTORCH.table(
    _MODULE,
    {
        "register_module register_buffer": lambda use, name, value: value,
        "register_parameter": lambda use, name, tensor, requires_grad=True: tensor.but(
            requires_grad=requires_grad, is_leaf=True
        ),
        "eval": lambda use: _train(use, False),
    },
)
LIBTORCH.table("c10::intrusive_ptr::", {"reclaim unsafe_reclaim_from_nonowning": lambda use, held: held})
LIBTORCH["c10::make_intrusive"] = STANDARD["std::make_shared"]
