"""What only PyTorch prints: where c10 raised, the names in its messages, and its version."""

import re
from collections.abc import Iterator

from opwalk.features.explain.clues import Location, Named, Version
from opwalk.features.explain.formats.text import lines_with
from opwalk.frameworks.pytorch import terms

_PLACE = r'"?(?P<file>[^\s":]++(?::\\[^\s":]++)?)"?:(?P<line>\d{1,9})'
_LOCATION_SIGN = re.compile(
    r"raised from|ASSERT FAILED|enforce fail at|internally at|to be true, but|error in: "
)
_LOCATIONS = (
    re.compile(rf"raised from (?P<function>\S++) at {_PLACE}"),
    re.compile(
        rf"^(?:.*?Error: |\s*+what\(\): ++)?+(?P<condition>.{{1,2000}}?) ?INTERNAL ASSERT FAILED at {_PLACE}"
    ),
    re.compile(rf"(?:enforce fail at|internally at|NCCL error in:) {_PLACE}"),
    re.compile(r"Expected (?P<condition>(?:(?!Expected ).){1,2000}?) to be true, but got false"),
)
_NAME_SIGN = re.compile(r"\(\)(?::| [rmtg])|wrapper_|Backward|OpType=")
_CALLED = re.compile(r"(?:^|Error: )(\w{1,80}+)\(\)(?:: argument| received| missing| takes| got)")
_WRAPPER = re.compile(r"\bmethod (wrapper_\w++)")
_GRAD_FN = re.compile(r"(?:output \d++ of |Function '?|Error detected in )(\w{1,80}?Backward\w{0,40}+)")
_COLLECTIVE = re.compile(r"OpType=(\w++)")
_VERSION = re.compile(r"""orch(?:[ _.]{1,3}version_*|-|==| v?)[:=\s'"]{0,12}+([12]\.\d{1,2}\.\d)""", re.I)


def locations(text: str) -> Iterator[Location]:
    for start, line in lines_with(text, _LOCATION_SIGN):
        for found in filter(None, (pattern.search(line) for pattern in _LOCATIONS)):
            part = found.groupdict().get
            number = int(part("line") or 0)
            yield Location(
                start + found.end(),
                part("file") or "",
                number,
                part("function") or "",
                part("condition") or "",
            )


def names(text: str) -> Iterator[Named]:
    for start, line in lines_with(text, _NAME_SIGN):
        found = [*_GRAD_FN.findall(line), *(f"at::{name}" for name in _WRAPPER.findall(line))]
        found += [f"{terms.OPERATOR_NAMESPACE}::{name}" for name in _CALLED.findall(line)]
        # The collectives that write to an argument end in an underscore.
        found += [f"c10d::{kind.lower()}{end}" for kind in _COLLECTIVE.findall(line) for end in ("_", "")]
        spaced = [re.sub("(all|to)(?=[a-z])", r"\1_", kind.lower()) for kind in _COLLECTIVE.findall(line)]
        found += [f"{terms.PYTORCH.package}.distributed.{kind}" for kind in spaced]
        yield from (Named(start + len(line), name) for name in found)


def version(text: str) -> Iterator[Version]:
    if found := _VERSION.search(text):
        yield Version(found.start(), found[1])
