"""Run by an interpreter that has PyTorch: prints what its dispatcher holds and which names exist."""

import importlib
import inspect
import json
import sys

import torch


def python_kernel_file(name):
    """The dump gives every Python kernel one place, but the operator remembers its function."""
    packet, _, overload = name.partition("::")[2].partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
    function = operator.py_kernels[torch._C.DispatchKey.Meta]
    files = []
    while inspect.isfunction(function):
        files.append(function.__code__.co_filename)
        function = getattr(function, "__wrapped__", None)
    files = [file for file in files if not file.endswith("_prims_common/wrappers.py")]  # only decorators
    return "torch/" + files[-1].rpartition("/torch/")[2]


def table(name):
    rows = {}
    for line in torch._C._dispatch_dump_table(name).splitlines():
        key, how = line.partition(":")[0], line.rpartition("[")[2].rstrip("]")
        is_python = key == "Meta" and how == "kernel" and ".cpp:" not in line
        rows[key] = f"python {python_kernel_file(name)}" if is_python else how
    return {key: rows.get(key) for key in ("CPU", "Meta", "AutogradCPU", "AutogradCUDA")}


def overrides():
    """Without a GPU nothing is registered, so listen while the packages ask again."""
    if not hasattr(torch, "_native"):
        return []
    asked = []

    def listen(*arguments, **_):
        asked.append("::".join(arguments[arguments.index("aten") :][:2]))

    modules = [module for name, module in sys.modules.items() if name.startswith("torch._native.")]
    for module in modules:
        if hasattr(module, "register_op_override"):
            module.register_op_override = listen
    for module in modules:
        if module.__name__.rpartition(".")[0] == "torch._native.ops":
            importlib.reload(module)
    return asked


owners = {"torch": torch, "Tensor": torch.Tensor} | {
    f"torch._C.{name}": getattr(torch._C, name) for name in dir(torch._C)
}
answer = {
    "release": torch.__version__.partition("+")[0],
    "tables": {n: table(n) for n in torch._C._dispatch_get_all_op_names() if n.startswith("aten::")},
    "names": [f"{prefix}.{name}" for prefix, owner in owners.items() for name in dir(owner)],
    "overrides": overrides(),
}
json.dump(answer, sys.stdout)
