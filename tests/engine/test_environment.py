"""Exchange with NumPy, printing, and the choice between a GPU and the emulation."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import reftensor as rt

GPU_BUILDS = [path for folder in rt.__path__ for path in Path(folder).glob("build/gpu/_C*")]
# Stands in for the driver of a machine with an sm_90 GPU, and one that is too old for any nvcc.
DRIVER = """
import ctypes
class Driver:
    def cuInit(self, flags): return 0
    def cuDeviceGetCount(self, count): count._obj.value = 2; return 0
    def cuDeviceGet(self, device, index): device._obj.value = index
    def cuDeviceGetAttribute(self, value, which, device):
        value._obj.value = [{75: 9, 76: 0}, {75: 2, 76: 1}][device.value][which]
real = ctypes.CDLL
ctypes.CDLL = lambda name, *args: Driver() if name == "libcuda.so.1" else real(name, *args)
"""
with_nvcc = pytest.mark.skipif(not GPU_BUILDS, reason="built without nvcc")
without_gpu = pytest.mark.skipif(not rt.cuda.is_emulated(), reason="a GPU is present")


def run(code, cuda):
    environment = os.environ | {"REFTENSOR_CUDA": cuda}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_numpy_shares_memory_both_ways_and_keeps_it_alive():
    array = np.arange(12.0).reshape(3, 4)[:, 1::2]
    tensor = rt.from_numpy(array).add_(1)
    assert array[0].tolist() == [2, 4]
    del array
    back = np.asarray(tensor)
    back[0, 0] = -1
    assert tensor[0, 0].item() == -1
    del tensor
    gc.collect()
    assert back.tolist() == [[-1, 4], [6, 8], [10, 12]]


@pytest.mark.parametrize(
    "array", [np.arange(3)[::-1], np.arange(3.0).astype(">f8"), np.broadcast_to(True, 3), np.array(1.5)]
)
def test_tensor_copies_arrays_that_cannot_be_shared(array):
    assert rt.tensor(array).tolist() == array.tolist()


def test_repr():
    assert repr(rt.tensor([[1, 2], [3, 4]]).to(0)) == "tensor([[1, 2],\n        [3, 4]], device='cuda:0')"
    leaf = rt.ones(1, dtype=rt.float64, requires_grad=True)
    assert repr(leaf) == "tensor([1.], dtype=reftensor.float64, requires_grad=True)"
    assert repr(leaf.to(rt.float32)) == "tensor([1.], grad_fn=<ToCopyBackward0>)"


@without_gpu
def test_asking_for_a_real_gpu_makes_its_absence_an_error():
    result = run("import reftensor as rt; print(rt.cuda.is_available()); rt.ones(1).to('cuda')", "real")
    assert (result.returncode, result.stdout) == (1, "False\n")
    assert "REFTENSOR_CUDA=real, but no GPU" in result.stderr


def test_an_unknown_setting_is_refused():
    assert "must be auto, real or emulated, not 'yes'" in run("import reftensor", "yes").stderr


@without_gpu
@with_nvcc
def test_the_nvcc_build_is_used_when_it_can_launch():
    launches = "type('Build', (), {'reftensor_launch_error': staticmethod(lambda: None)})"
    code = DRIVER.replace("real(name, *args)", f"{launches} if '/gpu/' in str(name) else real(name, *args)")
    result = run(
        f"{code}import reftensor as rt; print(rt.cuda.is_emulated(), rt.ones(2).sum().item())", "auto"
    )
    assert (result.stdout, result.stderr) == ("False 2.0\n", "")


@without_gpu
@with_nvcc
def test_the_emulation_takes_over_and_says_so_when_the_nvcc_build_cannot_launch():
    code = (
        f"{DRIVER}import reftensor as rt; print(rt.cuda.is_emulated()); print(rt.ones(2).cuda().sum().item())"
    )
    result = run(code, "auto")
    assert result.stdout == "True\n2.0\n"
    assert "CUDA is emulated, because reftensor's GPU build cannot launch a kernel here: " in result.stderr
    insisting = run(code, "real")
    assert insisting.stdout == "False\n"
    assert "RuntimeError: CUDA error" in insisting.stderr


@without_gpu
@pytest.mark.parametrize(("driver", "expected"), [(DRIVER, "90-real;75-virtual"), ("", "75-real;75-virtual")])
def test_the_build_is_for_the_gpus_present(tmp_path, driver, expected):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\necho sm_100 sm_75 sm_90")
    nvcc.chmod(0o755)
    code = f"{driver}from reftensor import _gpus; print(_gpus.architectures({str(nvcc)!r}))"
    assert run(code, "emulated").stdout == f"{expected}\n"
