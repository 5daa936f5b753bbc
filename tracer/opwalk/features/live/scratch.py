"""A temporary folder that goes, with the processes at work in it, even if opwalk is killed outright."""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

# Its input ends only if opwalk dies.
_WARDEN = 'read group && { read end; kill -s KILL -- "-$group"; }; rm -rf -- "$1"'


@contextlib.contextmanager
def scratch_folder() -> Iterator[tuple[Path, Callable[[int], object]]]:
    """The folder, and a function that takes the process group to end along with it."""
    folder = tempfile.TemporaryDirectory(prefix="opwalk-run-")
    with subprocess.Popen(
        ["/bin/sh", "-c", _WARDEN, "opwalk", folder.name],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as warden:
        orders = warden.stdin
        assert orders
        try:
            with folder:
                yield Path(folder.name), lambda group: orders.write(b"%d\n" % group)
        finally:
            warden.kill()
