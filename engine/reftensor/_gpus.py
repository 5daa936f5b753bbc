"""The GPUs that the driver reports. `_gpus.py NVCC` prints the architectures to build for, as CMake wants."""

import ctypes
import re
import subprocess
import sys

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


def capabilities() -> list[int]:
    """One for each GPU: 90 means sm_90."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    count, device, major, minor = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return []
    found = []
    for index in range(count.value):
        driver.cuDeviceGet(ctypes.byref(device), index)
        driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
        found.append(10 * major.value + minor.value)
    return found


def architectures(nvcc: str) -> str:
    """Machine code for each GPU present, and the oldest PTX, which a driver compiles for any other."""
    listing = subprocess.check_output([nvcc, "--list-gpu-code"], text=True)
    known = {int(number) for number in re.findall(r"sm_(\d+)", listing)}
    present = sorted(known.intersection(capabilities())) or [min(known)]
    return ";".join([*(f"{number}-real" for number in present), f"{min(known)}-virtual"])


if __name__ == "__main__":
    print(architectures(sys.argv[1]), end="")
