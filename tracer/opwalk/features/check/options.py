"""The `check` table of a configuration."""

from pathlib import Path
from typing import NamedTuple

from opwalk.features.check.findings import RULES
from opwalk.files.config import Settings
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS

_LEVELS = ("error", "warning", "off")


class Pin(NamedTuple):
    name: str
    device: str | None
    through: tuple[str, ...]


class Options(NamedTuple):
    devices: tuple[str, ...] = ()
    levels: tuple[tuple[str, str], ...] = ()  # rule, level
    pins: tuple[Pin, ...] = ()
    baseline: Path | None = None
    file: Path | None = None  # where they were read from


def read_options(settings: Settings) -> Options:
    settings.allow("devices", "baseline", "rules", "routes")
    rules = settings.table("rules")
    rules.allow(*RULES)
    for rule, level in rules.values.items():
        if level not in _LEVELS:
            raise rules.fault(rule, f'must be "error", "warning" or "off", not {level!r}')
    baseline = settings.text("baseline")
    return Options(
        tuple(dict.fromkeys(_device(settings, "devices", name) for name in settings.texts("devices"))),
        tuple(rules.values.items()),
        tuple(map(_pin, settings.tables("routes"))),
        _inside_project(settings, baseline) if baseline else None,
        settings.file,
    )


def _inside_project(settings: Settings, written: str) -> Path:
    """--write-baseline writes there, so a stranger's configuration must not choose freely."""
    path = Path(settings.path(written))
    if not path.is_relative_to(settings.path(".")):
        raise settings.fault("baseline", f"must be inside {settings.file.parent}; --baseline takes any path")
    return path


def _device(settings: Settings, key: str, name: str) -> str:
    if name.lower() not in DEVICE_KEYS:
        raise settings.fault(key, f"names the unknown device {name!r}; choose from {', '.join(DEVICE_KEYS)}")
    return name.lower()


def _pin(route: Settings) -> Pin:
    route.allow("name", "device", "through")
    name, device, through = route.text("name"), route.text("device"), route.texts("through")
    if not name or not through:
        raise route.fault("through" if name else "name", "is missing")
    return Pin(name, device and _device(route, "device", device), through)
