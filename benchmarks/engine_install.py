"""Time `pip install` of this checkout into new environments. The target is under 3 minutes on 2 cores."""

import os
import shutil
import subprocess
import tempfile
import time
import venv
from pathlib import Path


def install_seconds(nvcc: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        command = [f"{folder}/bin/pip", "install", "--quiet", str(Path(__file__).parent.parent)]
        start = time.perf_counter()
        subprocess.run(command, check=True, env=os.environ | {"CMAKE_ARGS": f"-DREFTENSOR_NVCC={nvcc}"})
        return time.perf_counter() - start


if __name__ == "__main__":
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print(f"without nvcc {install_seconds('OFF'):.0f} s")
    if shutil.which("nvcc"):
        print(f"with nvcc    {install_seconds('ON'):.0f} s")
