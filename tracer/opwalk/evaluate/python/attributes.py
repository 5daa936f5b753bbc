"""What `subject.name` gives in Python."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from opwalk.evaluate.cpp.calls import class_of
from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.python.losses import COMPUTED
from opwalk.evaluate.python.modules import Aliased, Class, Definition, Module, Modules, Native
from opwalk.evaluate.rules import Machine, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Bound,
    Described,
    Instance,
    Items,
    Pairs,
    Unknown,
    Value,
    code,
    one_of,
)

_TYPE_NAMES: dict[type, str] = {Items: "list", Pairs: "dict", str: "str", tuple: "tuple", slice: "slice"}


@code
class Method(NamedTuple):
    function: Value
    this: Value


class Super(NamedTuple):
    after: Class
    this: Instance


class Attributes(Modules, ABC):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._demanded: set[tuple[Instance, str]] = set()

    @abstractmethod
    def call(self, callee: Value, values: list[Value], keywords: dict[str, Value], frame: Frame) -> Value: ...

    def attribute(self, subject: Value, name: str, frame: Frame) -> Value:
        found = self.find_attribute(subject, name, frame)
        if (
            found is NotImplemented
            and not frame.home.module
            and (type(subject) is Module or isinstance(subject, Described))
        ):
            raise self.machine.fail(frame, [getattr(subject, "name", "a tensor"), " has no attribute ", name])
        return UNKNOWN if found is NotImplemented else found

    def find_attribute(self, subject: Value, name: str, frame: Frame) -> Value:
        match subject:
            case Module(module):
                return self.member(module, name)
            case Native(path):
                return Native((*path, name))
            case Definition(node) if name == "__name__":
                return node.qualified.rpartition(".")[2]
            case Class():
                found = self.inherited(subject, name)
                return (
                    Method(found, subject)
                    if type(found) is Bound
                    or (type(found) is Definition and "@classmethod" in self.decorators(found.node))
                    else found
                )
            case Unknown(options=options) if options:
                return one_of(self.attribute(each, name, frame) for each in options if each is not None)
            case Unknown(outside=outside) if outside == COMPUTED:
                return one_of([self.member(outside, name), subject])  # a binding of that name is only a guess
            case Unknown(outside=outside) if outside and not name.startswith("__"):
                return self.member(outside, name)
            case Unknown():
                return Unknown(subject.why)
            case Instance() if name in subject.fields:
                return subject[name]
            case Super(after, this):
                own = this.type if type(this) is Instance else after
                return self._bound(self.inherited(own, name, after), this, frame)
            case Instance(type=Class()):
                found = self.inherited(subject.type, name)
                if found is NotImplemented and not name.startswith("__"):
                    return self._made_on_demand(subject, name, frame)
                return self._bound(found, subject, frame)
        owner = (
            subject.type.name
            if type(subject) is Instance
            else getattr(subject, "python_name", None) or _TYPE_NAMES.get(type(subject)) or class_of(subject)
        )
        if primitive := self.machine.primitives.get(f"{owner}.{name}="):
            return self.machine.apply(primitive, Use(self.machine, frame, subject))
        if primitive := self.machine.primitives.get(f"{owner}.{name}"):
            return Method(Bound(primitive), subject)
        made = self.member(self._store.package, owner) if isinstance(subject, Described) else None
        if type(made) is not Class:
            return (
                Method(Native((self._store.package, owner, name)), subject) if made is not None else UNKNOWN
            )
        return self._bound(self.inherited(made, name), subject, frame)

    def _made_on_demand(self, subject: Instance, name: str, frame: Frame) -> Value:
        """By `__getattr__`. The framework's own only look among fields, which are known here directly."""
        is_asked = (subject, name) in self._demanded or name.startswith("_")
        if is_asked or not self.defines(subject.type, "__getattr__", below=f"{self._store.package}."):
            return NotImplemented
        self._demanded.add((subject, name))
        try:
            return self.call(self.attribute(subject, "__getattr__", frame), [name], {}, frame)
        finally:
            self._demanded.discard((subject, name))

    def _bound(self, found: Value, this: Value, frame: Frame) -> Value:
        if type(found) is Definition and found.is_property:
            return self.call(found, [this], {}, frame)
        if type(found) is Definition and "@staticmethod" in self.decorators(found.node):
            return found
        return Method(found, this) if type(found) in (Definition, Aliased, Native, Bound, Closure) else found
