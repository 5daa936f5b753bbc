"""Fail unless the installed opwalk, and its sdist, hold the right files: `check_package.py LIST [SDIST]`.

LIST names the checkout's files, one to a line.
"""

import re
import sys
import tarfile
from collections.abc import Iterator
from importlib.metadata import distribution
from importlib.util import cache_from_source
from pathlib import Path

# Where each folder of the checkout is installed.
_COPIED = (
    ("tracer/", ""),
    ("tui/", ""),
    ("engine/reftensor/", "reftensor/"),
    ("engine/", "reftensor/source/"),
    ("fixtures/tour/", "opwalk/features/tour/data/"),
)
_COMPILED_SOURCE = re.compile(r"tracer/.*/native/")
_BUILT = (
    r"(\.\./)+bin/opwalk",
    r"opwalk-[^/]+\.dist-info/licenses/LICENSE",
    r"opwalk/read/_native\.[^/]+\.so",
    r"opwalk/features/live/libopwalk_\w+\.so",
    r"reftensor/_C\.[^/]+\.so",
    r"reftensor/_C\.[^/]+\.so\.functions",
    r"reftensor/build/include/.+\.h",
    r"reftensor/build/libreftensor\.a",
    r"reftensor/build/list_functions\.py",
    r"reftensor/build/snippet_command",
)
_OPTIONAL = (r"opwalk-[^/]+\.dist-info/[^/]+", r".+/__pycache__/.+\.pyc", r"reftensor/build/gpu/_C\.[^/]+")


def installed_faults(checkout: set[str]) -> Iterator[str]:
    installed = {str(file) for file in distribution("opwalk").files or ()}
    copied = {
        destination + file.removeprefix(folder)
        for folder, destination in _COPIED
        for file in checkout
        if file.startswith(folder) and not _COMPILED_SOURCE.match(file)
    }
    bytecode = {cache_from_source(file) for file in copied if file.endswith(".py")}
    for file in sorted((copied | bytecode) - installed):
        yield f"not installed: {file}"
    for pattern in _BUILT:
        if not any(re.fullmatch(pattern, file) for file in installed):
            yield f"not installed: {pattern}"
    for file in sorted(installed - copied):
        if not any(re.fullmatch(pattern, file) for pattern in (*_BUILT, *_OPTIONAL)):
            yield f"installed by mistake: {file}"


def sdist_faults(checkout: set[str], sdist: str) -> Iterator[str]:
    with tarfile.open(sdist) as archive:
        packed = {member.name.partition("/")[2] for member in archive if member.isfile()}
    yield from (f"not in the sdist: {file}" for file in sorted(checkout - packed))
    yield from (f"in the sdist by mistake: {file}" for file in sorted(packed - checkout - {"PKG-INFO"}))


if __name__ == "__main__":
    listed = set(Path(sys.argv[1]).read_text().splitlines())
    faults = [
        *installed_faults(listed),
        *(fault for sdist in sys.argv[2:] for fault in sdist_faults(listed, sdist)),
    ]
    sys.exit("\n".join(faults) or None)
