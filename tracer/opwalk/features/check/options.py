"""The `check` table of a configuration."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from opwalk.base.errors import InputError
from opwalk.base.findings import Severity
from opwalk.base.model import Node
from opwalk.base.names import last_part, without_overload
from opwalk.base.stored import Text, validated
from opwalk.files.config import Config, path_in

_LEVELS = {"error": Severity.ERROR, "warning": Severity.WARNING, "off": None}


class Pin(msgspec.Struct, forbid_unknown_fields=True):
    name: Text
    through: tuple[Text, ...] = ()
    device: Text | None = None
    never: tuple[Text, ...] = ()
    assume: dict[str, bool | int | float | str] = msgspec.field(default_factory=dict)
    under: tuple[Text, ...] = ()


def is_named(node: Node, name: str) -> bool:
    """Whether a pin means the node by that name."""
    if name in (node.name, node.qualified, without_overload(node.qualified) if "::" in name else ""):
        return True
    return name == last_part(node.name) or node.qualified.endswith((f"::{name}", f".{name}"))


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    devices: tuple[Text, ...] = ()
    baseline: Text | None = None
    rules: dict[str, object] = msgspec.field(default_factory=dict)
    routes: tuple[Pin, ...] = ()


class Options(NamedTuple):
    devices: tuple[str, ...] = ()
    levels: Mapping[str, Severity | None] = {}  # by rule; None turns it off
    pins: tuple[Pin, ...] = ()
    baseline: Path | None = None
    file: Path | None = None  # where they were read from


def read_options(config: Config, devices: Collection[str], rules: Collection[str]) -> Options:
    """The framework decides which devices and rules there are."""
    file, table = config.file, f"{config.key}.check".lstrip(".")

    def chosen(key: str, name: str, known: Collection[str]) -> str:
        if name not in known:
            raise InputError(f"{file}: {table}.{key}: {name!r} is not known; choose from {', '.join(known)}")
        return name

    written = validated(file, config.check, _Written, table)
    for at, pin in enumerate(written.routes):
        pin.name, pin.through = pin.name.strip(), tuple(map(str.strip, pin.through))
        pin.never = tuple(map(str.strip, pin.never))
        if not (pin.through or pin.never):
            raise InputError(f"{file}: {table}.routes[{at}]: a pin needs `through` or `never`")
        pin.device = pin.device and chosen(f"routes[{at}].device", pin.device.strip().lower(), devices)
    required = dict.fromkeys(chosen("devices", name.strip().lower(), devices) for name in written.devices)
    levels = {
        chosen("rules", rule, rules): _LEVELS[chosen(f"rules.{rule}", str(level), _LEVELS)]
        for rule, level in written.rules.items()
    }
    baseline = Path(path_in(file, written.baseline)) if written.baseline else None
    # --write-baseline writes there, so a stranger's configuration must not choose freely.
    if baseline and not baseline.is_relative_to(path_in(file, ".")):
        raise InputError(f"{file}: {table}.baseline must be inside {file.parent}; --baseline takes any path")
    return Options(tuple(required), levels, written.routes, baseline, file)
