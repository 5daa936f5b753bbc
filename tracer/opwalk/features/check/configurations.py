"""In which builds a line is compiled, by the `#if` over it and by the build scripts."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from opwalk.base.guards import BUILT_WITH
from opwalk.base.logic import ALWAYS, NEVER, Case, Condition, any_of, example
from opwalk.base.model import Edge
from opwalk.features.check.preprocessor import MACRO_MARK, condition_of, contradictions
from opwalk.files.listing import HEADER_SUFFIXES, is_build_script
from opwalk.link.builds.module import Module
from opwalk.link.builds.modules import builds
from opwalk.store.graph import Store

# These tell one compiler's pass from another's, not one build from another.
_OF_THE_PASS = re.compile(r"__(CUDA|HIP)(CC|_ARCH|_DEVICE_COMPILE)\w*|__NVCC__|__cplusplus|__has_\w+")
# A script may ask what is in its own tree, which is no choice of whoever builds.
_ABOUT_FILES = re.compile(r"(?i)\b(exists|is_?file|is_?dir(ectory)?)\b")
_ERROR = re.compile(r"^\s*#\s*error\b", re.M)


class Site(NamedTuple):
    tree: int
    file: str
    conditions: tuple[str, ...] = ()  # of the `#if`s over it


def site_of(tree: int, file: str | None, *conditions: str | None) -> Site:
    return Site(tree, file or "", tuple(filter(None, conditions)))


def site_of_edge(edge: Edge, *outer: str | None) -> Site:
    return site_of(edge.tree, edge.file, *outer, *(c[1:] for c in edge.clauses if c[0] == BUILT_WITH))


class Lack(NamedTuple):
    """A build that has one thing and not another."""

    build: str  # as in "when CMakeLists.txt builds kiln and ON_AMD is on"
    is_everywhere: bool


class Overlap(NamedTuple):
    """Two things meet in one build, surely unless there is a doubt."""

    doubt: str | None
    is_guess: bool = False  # no script says whether their files are built together
    is_across_modules: bool = False


class Configurations:
    def __init__(
        self, store: Store, text: Callable[[int, str], str], is_for_accelerator: Callable[[str], bool]
    ) -> None:
        self._store = store
        self._text = text
        self._is_for_accelerator = is_for_accelerator
        self._with_unread_scripts = {each.tree for each in store.warnings() if is_build_script(each.file)}
        self._unseen = cache(self._unseen_sources)
        self._files = cache(lambda tree: {path for own, path in store.files() if own == tree})
        self.is_left_out = cache(self._is_left_out)
        self.lacking = cache(self._lacking)
        self.is_named_elsewhere = cache(self._is_named_elsewhere)

    def holding(self, site: Site) -> list[Module]:
        return builds(self._store.symbols, site.tree).holding(site.file)

    def _is_left_out(self, site: Site) -> bool:
        """Every script could be followed, and none compiles the file."""
        modules = builds(self._store.symbols, site.tree).modules
        if not modules or site.file.endswith(HEADER_SUFFIXES) or site.tree in self._with_unread_scripts:
            return False
        if any(m.compiles(site.file) | self._unseen(site.tree, m) is not NEVER for m in modules):
            return False
        return not self.is_named_elsewhere(site.tree, site.file)

    def _is_named_elsewhere(self, tree: int, path: str) -> bool:
        """Another file may include it, or compile it at run time."""
        name = re.escape(posixpath.basename(path))
        quoted = re.compile(rf"""(?<![\w.-]){name}["'>]""")
        others = (other for other in self._files(tree) if other != path and not is_build_script(other))
        return any(quoted.search(self._text(tree, other)) for other in others)

    def _unseen_sources(self, tree: int, module: Module) -> Condition:
        """When it has sources that the index lacks, such as generated ones, which may hold anything."""
        return module.beyond(self._files(tree))

    def _under(self, site: Site, module: Module | None) -> Condition:
        def defined(macro: str) -> Condition | None:
            given = [
                each for each in (module.defines if module else ()) if each.text.partition("=")[0] == macro
            ]
            return any_of(each.condition for each in given if not each.text.endswith("=0")) if given else None

        return condition_of(" && ".join(f"({text})" for text in site.conditions) or "1", defined)

    def _built(self, site: Site, modules: dict[Module, Condition]) -> Condition:
        return any_of(when & m.compiles(site.file) & self._under(site, m) for m, when in modules.items())

    def _lacking(self, needed: Site, offered: tuple[Site, ...], *, must_link: bool) -> Lack | None:
        """A build with `needed` and none of `offered`. Without `must_link`, any module may have these."""
        if any(site.tree != needed.tree for site in offered):
            return None
        modules = self.holding(needed)
        try:
            if not modules:
                return self._lacking_by_macros(needed, offered)
            lacks = [self._lacking_in(module, needed, offered, must_link) for module in modules]
        except TimeoutError:
            return None
        first = next(filter(None, lacks), None)
        return first and first._replace(is_everywhere=all(lack and lack.is_everywhere for lack in lacks))

    def optional(self, offered: tuple[Site, ...]) -> Lack | None:
        """A build that has the module of the first of them, and none of them."""
        modules = self.holding(offered[0])
        try:
            if not modules:
                return self._lacking_by_macros(offered[0]._replace(conditions=()), offered)
            return self._lacking_in(modules[0], None, offered, must_link=False)
        except TimeoutError:
            return None

    def _lacking_by_macros(self, needed: Site, offered: Sequence[Site]) -> Lack | None:
        # Such a file is only in some builds, and nothing says which.
        is_special = self._is_for_accelerator(needed.file) or needed.file.endswith(HEADER_SUFFIXES)
        is_special |= bool(builds(self._store.symbols, needed.tree).modules)
        if is_special and any(site.file != needed.file for site in offered):
            return None
        failing = self._under(needed, None) & ~any_of(self._under(site, None) for site in offered)
        case = self._example(failing, ALWAYS, (needed, *offered))
        return Lack(f"when {_worded(case)}", False) if case else None

    def _lacking_in(
        self, module: Module, needed: Site | None, offered: Sequence[Site], must_link: bool
    ) -> Lack | None:
        scripts = builds(self._store.symbols, tree := offered[0].tree)
        sharing = module.reached()
        if not must_link:
            sharing |= {other: ALWAYS for other in scripts.modules if other.project == module.project}
        unseen = any_of(when & self._unseen(tree, other) for other, when in sharing.items())
        failing = self._built(needed, module.reached(parts_only=True)) if needed else module.condition
        for site in offered:
            listed = self._built(site._replace(conditions=()), sharing)
            failing &= ~(self._built(site, sharing) | (unseen & ~listed))
            is_elsewhere = listed is NEVER and not must_link and self.holding(site)
            if failing is not NEVER and (
                is_elsewhere
                or site.file.endswith(HEADER_SUFFIXES)
                or self.is_named_elsewhere(site.tree, site.file)
            ):
                failing &= ~self._under(site, module)
        case = self._example(failing, module.condition, (*offered, needed or offered[0]))
        if case is None:
            return None
        build = f"when {module.script} builds {module.name}{f' and {_worded(case)}' if case else ''}"
        return Lack(build, failing is module.condition)

    def _example(self, failing: Condition, given: Condition, sites: Sequence[Site]) -> Case | None:
        """None also where the switches may depend on each other in ways that are not seen."""
        names = failing.switches() - given.switches()
        macros = {name for name in names if name.startswith(MACRO_MARK)}
        if (
            failing is NEVER
            or any(map(_ABOUT_FILES.search, names))
            or (macros and (macros != names or self._are_tied(macros, sites)))
        ):
            return None
        refused = builds(self._store.symbols, sites[0].tree).refused
        return example(failing, [~given, *refused, *contradictions(macros)])

    def _are_tied(self, switches: set[str], sites: Sequence[Site]) -> bool:
        texts = [self._text(site.tree, site.file) for site in sites]
        for macro in {word for name in switches for word in re.findall(r"[A-Za-z_]\w*", name)}:
            is_defined_here = any(re.search(rf"#\s*define\s+{macro}\b", text) for text in texts)
            if is_defined_here or _OF_THE_PASS.fullmatch(macro) or self._store.symbols.macros(macro):
                return True
        return any(map(_ERROR.search, texts))

    def overlap(self, first: Site, second: Site) -> Overlap | None:
        """None unless every build with one of them has the other: two options may exclude each other."""
        try:
            return self._overlap(first, second) if first.tree == second.tree else None
        except TimeoutError:
            return None

    def _overlap(self, first: Site, second: Site) -> Overlap | None:
        if first.file == second.file or not (self.holding(first) and self.holding(second)):
            if first.file != second.file and (self.is_left_out(first) or self.is_left_out(second)):
                return None
            found = _meeting(self._under(first, None), self._under(second, None), ALWAYS)
            if found and first.file != second.file:
                return Overlap(found.doubt or "the two files may belong to different builds", not found.doubt)
            return found
        across = None
        for one in self.holding(first):
            for other in (each for each in self.holding(second) if each.project == one.project):
                built = [
                    self._built(site, m.reached(parts_only=True))
                    for site, m in ((first, one), (second, other))
                ]
                found = _meeting(built[0], built[1], one.condition)
                if found and one is other:
                    return found if one.is_whole else Overlap(f"some sources of {one.name} are not known")
                if found:
                    doubt = f"it only fails if both {one.name} and {other.name} are loaded"
                    across = Overlap(doubt, is_across_modules=True)
        return across


def _meeting(first: Condition, second: Condition, given: Condition) -> Overlap | None:
    both = first & second
    case = example(both, [~given, *contradictions(both.switches())]) if both in (first, second) else None
    return None if case is None else Overlap(f"they only meet when {_worded(case)}" if case else None)


def _worded(case: Case) -> str:
    def setting(name: str, is_on: bool) -> str:
        plain = name.removeprefix(MACRO_MARK)
        if not plain.isidentifier():
            return f"`{plain}` is {'true' if is_on else 'false'}"
        if name == plain:
            return f"{name} is {'on' if is_on else 'off'}"
        return f"{plain} is {'' if is_on else 'not '}defined"

    return " and ".join(setting(*each) for each in case)
