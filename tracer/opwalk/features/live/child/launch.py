"""Run as a script. Loads this folder under a private name, so that no user module is shadowed."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    preloaded = set(sys.modules)
    package = sys.modules["_opwalk_child"] = types.ModuleType("_opwalk_child")
    package.__path__ = [folder]
    importlib.import_module("_opwalk_child.program").main(sys.argv[1], preloaded)
