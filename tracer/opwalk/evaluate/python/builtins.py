"""Python's built-in functions and the standard library, as far as conditions need them."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.operators import equal, holds, negated
from opwalk.evaluate.python.calls import Partial
from opwalk.evaluate.python.losses import COMPUTED
from opwalk.evaluate.python.modules import CONSTANTS, Class, Definition, Module
from opwalk.evaluate.rules import Primitive, Primitives, Use
from opwalk.evaluate.values import (
    UNKNOWN,
    Bound,
    CppType,
    Described,
    Instance,
    Items,
    Pairs,
    Unknown,
    Value,
    is_code,
    is_known,
    latent,
    one_of,
)
from opwalk.link.python.names import C_LIBRARY, C_LOADERS

BUILTINS = Primitives()
_LONGEST = 4096
_WARNING = CONSTANTS["logging.WARNING"]
_C_TYPES = "void_p bool float double int uint long longlong size_t int8 uint8 int32 uint32 int64 uint64"


def _items(use: Use, value: Value) -> Sequence[Value]:
    items: Sequence[Value] | None = use.machine.python.items_of(value)
    return tuple(UNKNOWN) if items is None or len(items) > _LONGEST else items


def _plain(function: Callable[..., Any]) -> Callable[..., Value]:
    """For numbers and text."""
    return lambda use, *values: (
        function(*values) if all(isinstance(v, int | float | str) for v in values) else UNKNOWN
    )


def _extreme(pick: Callable[..., Any]) -> Callable[..., Value]:
    return lambda use, *values: _plain(pick)(
        use, *(values if len(values) > 1 else (*_items(use, values[0]),) * 2)
    )


def _format(use: Use, *values: Value, **named: Value) -> Value:
    def printed(value: Value) -> Value:
        return value if isinstance(value, int | float) else use.machine.formatted(value)

    text = use.this.format(*map(printed, values), **{name: printed(each) for name, each in named.items()})
    return text if all(map(is_known, (*values, *named.values()))) else UNKNOWN


def _by_method(name: str, otherwise: Primitive) -> Primitive:
    """A built-in that a tensor answers with a special method of its own."""

    def builtin(use: Use, *values: Value) -> Value:
        python = use.machine.python
        if len(values) == 1 and isinstance(values[0], Described):
            return python.call(python.attribute(values[0], f"__{name}__", use.frame), [], {}, use.frame)
        return otherwise(use, *values)

    return builtin


def _changing(change: Callable[..., Any]) -> Callable[..., Value]:
    def method(use: Use, *arguments: Value, **named: Value) -> None:
        new = use.machine.apply(lambda _: change(use, use.this.value, *arguments, **named), use)
        use.machine.set(use.this, new)

    return method


def _pop(use: Use, *given: Value) -> Value:
    old = use.this.value
    use.machine.set(use.this, UNKNOWN)  # unless it can be told
    rest = dict(old) if type(old) is dict else list(old)
    taken = rest.pop(*given)
    use.machine.set(use.this, rest if type(rest) is dict else tuple(rest))
    return taken


def _set_default(use: Use, key: Value, value: Value = None) -> Value:
    _changing(lambda _, old: old | {key: old.get(key, value)})(use)
    return use.this.value[key]


def _get_attribute(use: Use, subject: Value, name: Value, *other: Value) -> Value:
    if type(name) is str:
        return use.machine.python.attribute(subject, name, use.frame)
    return Unknown(outside=COMPUTED) if is_code(subject) else UNKNOWN


def _get(use: Use, key: Value, other: Value = None) -> Value:
    if is_known(key):
        return use.this.value.get(key, other)
    return one_of([use.machine.python.item(use.this, key, use.frame), other])


def _import_module(use: Use, name: Value, package: Value = None) -> Value:
    if not is_known(name):
        return Unknown(outside=COMPUTED)
    dots = len(name) - len(name.lstrip("."))
    return Module(f"{package.rsplit('.', dots - 1)[0]}.{name[dots:]}" if dots else name)


def _set_attribute(use: Use, subject: Instance, name: str, value: Value) -> None:
    use.machine.set(subject.fields.setdefault(name, latent()), value)


def _type_of(use: Use, value: Value) -> Value:
    if isinstance(value, Described):
        return use.machine.python.member(use.machine.store.package, value.python_name)
    return value.type if type(value) is Instance and type(value.type) is Class else UNKNOWN


def _defaulted(use: Use, key: Value) -> Value:
    held = use._replace(this=use.this["held"])
    if key not in held.this.value:
        _set_default(held, key, use.machine.python.call(use.this["made"], [], {}, use.frame))
    return held.this.value[key]


_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int, bool),
    "float": (float,),
    "bool": (bool,),
    "str": (str,),
    "complex": (complex,),
    "list": (Items,),
    "tuple": (tuple,),
    "dict": (Pairs,),
    "slice": (slice,),
}
_ABSTRACT = {
    "Iterable": (Items, tuple, range, str),
    "Sequence": (Items, tuple, range, str),
    "Integral": (int, bool),
    "Number": (int, bool, float, complex),
}
BUILTINS.table(
    "builtins.",
    {
        **{each.__name__: _plain(each) for each in (str, complex, round, range, divmod)},
        **{each.__name__: _by_method(each.__name__, _plain(each)) for each in (abs, int, float)},
        "bool": _by_method("bool", lambda use, value: negated(negated(value))),
        "len": lambda use, value: (
            value.value.shape[0] if isinstance(value, Described) else len(_items(use, value))
        ),
        "list": lambda use, value=(): Items(tuple(_items(use, value))),
        "tuple iter": lambda use, value=(): tuple(_items(use, value)),
        "dict": lambda use, **pairs: Pairs(pairs),
        "slice": lambda use, *bounds: slice(*bounds),
        "min": _extreme(min),
        "max": _extreme(max),
        "sum": lambda use, value: sum(_items(use, value)),
        "sorted": lambda use, value: Items(tuple(sorted(_items(use, value)))),
        "reversed": lambda use, value: tuple(_items(use, value))[::-1],
        "enumerate": lambda use, value, start=0: tuple(enumerate(_items(use, value), start)),
        "zip": lambda use, *values: tuple(zip(*(_items(use, value) for value in values), strict=False)),
        "map": lambda use, function, *values: tuple(
            use.machine.python.call(function, list(each), {}, use.frame)
            for each in zip(*(_items(use, value) for value in values), strict=False)
        ),
        "all": lambda use, value: all(map(holds, _items(use, value))),
        "any": lambda use, value: any(map(holds, _items(use, value))),
        "hasattr": lambda use, value, name: (
            (
                is_known(found := use.machine.python.find_attribute(value, name, use.frame))
                and found is not NotImplemented
            )
            or UNKNOWN
        ),
        "callable": lambda use, value: type(value) in (Definition, Class, Bound, Closure) or UNKNOWN,
        "type": _type_of,
        "setattr": _set_attribute,
        "getattr": _get_attribute,
    },
)
BUILTINS.table(
    "math.",
    {name: _plain(getattr(math, name)) for name in ("floor", "ceil", "sqrt", "log", "exp", "isnan", "isinf")},
)
BUILTINS.table(
    "",
    {
        "math.prod": lambda use, value: math.prod(_items(use, value)),
        "itertools.accumulate": lambda use, value, how: tuple(
            accumulate(_items(use, value), lambda a, b: use.machine.python.call(how, [a, b], {}, use.frame))
        ),
        "operator.mul": lambda use, a, b: use.machine.python.binary("*", a, b, use.frame),
        "itertools.repeat": lambda use, value, count: (value,) * min(count, _LONGEST),
        "typing.cast": lambda use, _, value: value,
        "functools.partial": lambda use, function, *values, **named: Partial(function, values, named),
        "importlib.import_module": _import_module,
        # No variable is set.
        "os.getenv os.environ.get": lambda use, name, default=None: default,
        C_LOADERS: lambda use, *_, **__: Module(C_LIBRARY),
        " ".join(f"ctypes.c_{name}" for name in _C_TYPES.split()): lambda use, value=0: value,
        # Nothing is logged below a warning.
        "logging.getLogger": lambda use, *_: Instance(CppType("Logger"), level=_WARNING),
        "Logger.getEffectiveLevel": lambda use: _WARNING,
        "Logger.isEnabledFor": lambda use, level: level >= _WARNING,
        "Logger.debug Logger.info Logger.warning Logger.error warnings.warn": lambda use, *_, **__: None,
        "list.append": _changing(lambda use, old, value: (*old, value)),
        "list.extend": _changing(lambda use, old, more: (*old, *_items(use, more))),
        "list.insert": _changing(lambda use, old, at, value: (*old[:at], value, *old[at:])),
        "list.__setitem__": _changing(lambda use, old, at, value: (*old[:at], value, *old[at:][1:])),
        "list.pop dict.pop": _pop,
        "list.reverse": _changing(lambda use, old: old[::-1]),
        "list.remove list.sort list.clear dict.clear": _changing(lambda *_, **__: UNKNOWN),
        "list.copy dict.copy": lambda use: type(use.this)(use.this.value),
        "dict.update": _changing(
            lambda use, old, more=None, **named: old | ({} if more is None else more.value) | named
        ),
        "dict.setdefault": _set_default,
        "list.index tuple.index": lambda use, value: next(
            at for at, item in enumerate([*_items(use, use.this), UNKNOWN]) if equal(item, value)
        ),
        "dict.__setitem__": _changing(lambda use, old, key, value: old | {key: value}),
        "str.format": _format,
        "collections.defaultdict": lambda use, made: Instance(
            CppType("defaultdict"), made=made, held=Pairs({})
        ),
        "defaultdict.__getitem__": _defaulted,
        "defaultdict.get": lambda use, *given: _get(use._replace(this=use.this["held"]), *given),
        "defaultdict.__setitem__": lambda use, *given: BUILTINS["dict.__setitem__"](
            use._replace(this=use.this["held"]), *given
        ),
        "dict.get": _get,
        "dict.items": lambda use: tuple(use.this.value.items()),
        "dict.keys": lambda use: tuple(use.this.value),
        "dict.values": lambda use: tuple(use.this.value.values()),
        **{
            f"str.{name}": lambda use, *values, name=name: _plain(getattr(use.this, name))(use, *values)
            for name in ("lower", "upper", "startswith", "endswith", "strip", "replace", "count")
        },
    },
)


@BUILTINS.add("builtins.", "isinstance")
def _is_instance(use: Use, value: Value, wanted: Value) -> Value:
    if not is_known(value):
        return value
    if type(wanted) is tuple:
        return any(holds(_is_instance(use, value, each)) for each in wanted)
    if type(wanted) is Class:
        made = _type_of(use, value)
        return type(made) is Class and wanted in use.machine.python.lineage(made)
    if type(wanted) is Bound:
        name = next((name for name in _TYPES if BUILTINS[f"builtins.{name}"] is wanted.call), None)
        return type(value) in _TYPES[name] if name else wanted.call.accepts(value)  # type: ignore[attr-defined]
    return UNKNOWN


def abstract_class(types: tuple[type, ...]) -> Callable[..., Value]:
    """A class that is only ever asked about."""

    def made(use: Use, *_: Value) -> Value:
        return UNKNOWN

    vars(made)["accepts"] = lambda value: type(value) in types
    return made


BUILTINS.table(
    "collections.abc. typing. numbers.", {name: abstract_class(types) for name, types in _ABSTRACT.items()}
)
# A described call holds none of NumPy's values.
BUILTINS.table("numpy.", {"ndarray generic integer floating bool_": abstract_class(())})
BUILTINS.table("", {"slice.indices": lambda use, size: use.this.indices(size)})
BUILTINS["collections.OrderedDict"] = abstract_class(())
