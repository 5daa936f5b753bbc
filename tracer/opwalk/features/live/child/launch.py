"""Run as a script, with the run's folder and the framework's. No module of the user's is shadowed."""

import importlib
import os
import sys
import types


def load(name: str, folder: str, module: str) -> types.ModuleType:
    package = sys.modules[name] = types.ModuleType(name)
    package.__path__ = [folder]
    return importlib.import_module(f"{name}.{module}")


if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    preloaded = set(sys.modules)
    program = load("_opwalk_child", here, "program")
    # A framework's files import these by their names in opwalk, which they have only for that moment.
    lent = {f"opwalk.features.live.child.{name}": name for name in ("channel", "recorders")}
    sys.modules.update({full: sys.modules[f"_opwalk_child.{name}"] for full, name in lent.items()})
    hooks = load("_opwalk_framework", sys.argv[2], "hooks").HOOKS
    for full in lent:
        del sys.modules[full]
    program.main(program.Channel(sys.argv[1], (here, sys.argv[2])), hooks, preloaded)
