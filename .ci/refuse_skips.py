"""Fail if pytest skipped a test that this machine could have run: `refuse_skips.py JUNIT_XML`."""

import re
import sys
from xml.etree import ElementTree

# What no installation step can supply.
_HARDWARE = re.compile(r"a GPU is present|two CUDA devices|without nvcc|x86-64")

refused = [
    f"{case.get('classname')}.{case.get('name')} was skipped: {skip.get('message')}"
    for case in ElementTree.parse(sys.argv[1]).iter("testcase")
    for skip in case.iter("skipped")
    if not _HARDWARE.search(skip.get("message", ""))
]
sys.exit("\n".join(refused) or None)
