"""Which of an extension's compiled modules a bound name is in.

Most modules take their name from the build, so a binding is filed under `*.*.name`, whatever its module.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from opwalk.link.symbols import PythonSymbol
from opwalk.link.table import SymbolTable
from opwalk.read.facts import SHADOWED, PythonKind
from opwalk.read.python.paths import LOADED, SOURCES

if TYPE_CHECKING:
    from opwalk.link.builds.module import Module

ANY_MODULE = "*.*"


def is_extensions(name: str) -> bool:
    return name.startswith("*.")


def placed(name: str, tree: int, path: str) -> str:
    """A name for one file's binding, since several may bind the same."""
    return f"{name}{SHADOWED}{tree}/{path.replace('.', '/')}" if is_extensions(name) else name


def binding_exports(name: str, tree: int, path: str) -> Iterator[tuple[str, PythonSymbol]]:
    """The binding, and the module and submodules around it."""
    place = ((str(tree), path),)
    yield f"python:{name}", PythonSymbol(PythonKind.BINDING, placed(name, tree, path), place)
    while is_extensions(name := name.rpartition(".")[0]) and name != ANY_MODULE:
        yield f"python:{name}", PythonSymbol(PythonKind.MODULE, name, place)


def built_modules(symbols: SymbolTable, name: str) -> list["Module"]:
    """Those that importing the name may load. CMake knows only the last part of it."""
    trees = sorted({script.tree for script in symbols.build_scripts()})
    if not trees:
        return []
    from opwalk.link.builds.modules import builds

    modules = [module for tree in trees for module in builds(symbols, tree).modules]
    last = name.rpartition(".")[2]
    return [each for each in modules if each.name == name] or [each for each in modules if each.name == last]


def modules_holding(symbols: SymbolTable, tree: int, path: str) -> list["Module"]:
    """Empty if that is not known, or a module's name is not."""
    if not symbols.build_scripts():
        return []
    from opwalk.link.builds.modules import builds

    holding = builds(symbols, tree).holding(path)
    return holding if all(each.name.replace(".", "_").isidentifier() for each in holding) else []


def is_compiled_module(symbols: SymbolTable, name: str) -> bool:
    """Whether a build script or a module's own macro says so."""
    return bool(built_modules(symbols, name) or symbols.python(f"*.{name.rpartition('.')[2]}"))


def bindings_in(symbols: SymbolTable, module: str, name: str) -> Sequence[PythonSymbol]:
    """All that `module.name` may be. Those that are sure to be in the module shut out the rest."""
    last = module.rpartition(".")[2]
    named = symbols.python(f"*.{last}.{name}")
    unnamed = () if symbols.python(module) else symbols.python(f"{ANY_MODULE}.{name}")
    verdicts = [(each, _is_in(symbols, each, module)) for each in (*named, *unnamed)]
    sure = [each for each, verdict in verdicts if verdict]
    return sure or named or [each for each, verdict in verdicts if verdict is None]


def _is_in(symbols: SymbolTable, binding: PythonSymbol, module: str) -> bool | None:
    if not binding.paths:
        return None
    tree, path = binding.paths[0]
    return may_be_in(symbols, int(tree), path, module)


def may_be_in(symbols: SymbolTable, tree: int, path: str, module: str) -> bool | None:
    """Whether a file is compiled into a module; None if that is not known."""
    if module.startswith(LOADED):
        listed = [end for each in symbols.python(module.replace(LOADED, SOURCES)) for end in each.paths[0]]
        return any(f"/{path}".endswith(f"/{end.lstrip('./')}") for end in listed) or None
    holding = modules_holding(symbols, tree, path)
    meant = built_modules(symbols, module)
    if any(each in meant for each in holding):
        return True
    # The file may be in a second module too, if that one's sources could not be worked out.
    return False if holding and all(each.is_whole for each in meant) else None
