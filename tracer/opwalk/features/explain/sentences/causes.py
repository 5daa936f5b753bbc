"""What is missing, and what an error is only a symptom of, in words."""

from collections.abc import Sequence

from opwalk.base.diagnosis import (
    Cause,
    Mismatch,
    MissingDerivative,
    MissingDtype,
    MissingKernel,
    Site,
    Switch,
    Symptom,
    SymptomKind,
    UndefinedSymbol,
    UnfitArguments,
)
from opwalk.base.explanation import Entry, Section
from opwalk.base.model import NodeKind
from opwalk.features.explain.sentences.entries import entry, formula_entries, listed

_SYMPTOMS = {
    SymptomKind.ASYNCHRONOUS: (
        "the error is asynchronous: an earlier kernel failed, and this call only noticed",
        "run again with {0} to stop at the failing call; or run it on the CPU, or under {1}",
    ),
    SymptomKind.WATCHDOG: (
        "a watchdog's timeout is a symptom: some rank never joined the collective, or joined another",
        "look for an earlier error in the other ranks' logs, and run again with {all} to compare their calls",
    ),
    SymptomKind.HANDLE: (
        "failing to make a handle is a symptom: an earlier kernel failed, or the GPU's memory is full",
        "run again with {0} to find the failing call, and check the GPU's free memory",
    ),
    SymptomKind.LIBRARY: (
        "this status may be a symptom: a library also returns it after an earlier kernel has failed",
        "run again with {0} to see whether this call is the one that fails",
    ),
    SymptomKind.PEER: (
        "a lost connection is a symptom: another process ended first",
        "look for the earliest error in the other ranks' logs, or run again with {0}",
    ),
    SymptomKind.RELAYED: (
        "this only reports that another process failed",
        "look above it for that process's own error, or run the work in a single process",
    ),
}
_MISMATCHES = {
    Mismatch.RELEASE: "it was built against another release, so rebuild it against the installed one",
    Mismatch.WANTS_NEW_ABI: (
        "it was built for the C++11 ABI (_GLIBCXX_USE_CXX11_ABI=1) and the library for the older one, "
        "so rebuild it with the same setting"
    ),
    Mismatch.WANTS_OLD_ABI: (
        "it was built for the older C++ ABI (_GLIBCXX_USE_CXX11_ABI=0) and the library for C++11's, "
        "so rebuild it with the same setting"
    ),
    Mismatch.NOT_LOADED: (
        "this tree has that signature, so import the framework first, and check that the installed build "
        "is this release and has that backend"
    ),
    Mismatch.FOREIGN: "no function here has that name, so a library that it links is missing or too old",
}


def symptom_words(symptom: Symptom) -> tuple[str, str]:
    """What it means, and what to run next."""
    meaning, advice = _SYMPTOMS[symptom.kind]
    return meaning, advice.format(*symptom.settings, *symptom.settings[-1:], all=" ".join(symptom.settings))


def cause_words(cause: Cause, sites: Sequence[Site]) -> tuple[str, Section]:
    match cause:
        case MissingKernel():
            return _kernel(cause)
        case MissingDtype():
            return _dtype(cause, [site.switch for site in sites if site.switch])
        case MissingDerivative():
            return _derivative(cause)
        case UnfitArguments():
            return f"the arguments fit no signature of {cause.function}(), so nothing ran", Section("")
        case UndefinedSymbol():
            return _undefined(cause)


def _kernel(cause: MissingKernel) -> tuple[str, Section]:
    summary = f"{cause.operator} has no kernel for {cause.key}"
    if cause.table is None:
        lack = Entry(f"{cause.operator} is not defined in the indexed trees; add its source with --src")
        return summary, Section("Operator", (lack,))
    summary += f"; it has one for {listed(cause.served)}" if cause.served else ""
    if cause.key in cause.served:
        summary = (
            f"in this tree {cause.operator} has a kernel for {cause.key}: the build that raised lacks it"
        )
    return summary, Section("Dispatch table", table=cause.table)


def _when(flag: str, is_defined: bool) -> str:
    return f"#if {'' if is_defined else '!'}defined({flag})"


def switch_entries(switch: Switch) -> list[Entry]:
    entries = [entry(switch.macro, depth=1)]
    entries += [Entry(f"allows {', '.join(switch.dtypes)}", depth=1)] if switch.dtypes else []
    builds = [
        Entry(f"allows {', '.join(dtypes)}", _when(flag, on), depth=1)
        for flag, on, dtypes in switch.other_builds
    ]
    return entries + builds


def _dtype(cause: MissingDtype, switches: Sequence[Switch]) -> tuple[str, Section]:
    name, first = f'dtype switch "{cause.label}"', next(iter(switches), None)
    if cause.generated:
        entries = formula_entries(cause.generated, "the generator writes its switch from these types")
        return f"the generated {name} has no case for {cause.dtype}", Section("Dtype switch", tuple(entries))
    summary = f"the {name} has no case for {cause.dtype}"
    if first is None:
        return summary, Section("Dtype switch", (Entry("no switch with that name was found in this tree"),))
    if cause.dtype in (first.dtypes or ()):
        summary = f"in this tree the {name} allows {cause.dtype}; the error is from another version or build"
    elif builds := [_when(flag, on) for flag, on, dtypes in first.other_builds if cause.dtype in dtypes]:
        summary = f"the {name} has a case for {cause.dtype} only {' or '.join(builds)}"
    return summary, Section("")


def _derivative(cause: MissingDerivative) -> tuple[str, Section]:
    name, file = cause.name, cause.file
    entries = [entry(operator, f"has no entry in {file}") for operator in cause.lacking]
    entries += [line for formula in cause.formulas for line in formula_entries(formula)]
    summary = f"{name} has no entry in {file}"
    if cause.is_refused:
        summary = f"the entry in {file} marks the derivative for {name} as not implemented"
    elif cause.formulas and not cause.lacking:
        summary = (
            f"{name} has an entry in {file}"
            + "; forward mode needs a formula for each result" * cause.is_forward
        )
    why = "is composite here, so it needs none" if cause.is_operator else "is not an operator in this tree"
    return summary, Section("Derivative", tuple(entries) or (Entry(f"{name} {why}"),))


def _undefined(cause: UndefinedSymbol) -> tuple[str, Section]:
    entries = [Entry(f"wanted: {cause.wanted}")]
    for node in cause.here:
        signature = node.signature[max(node.signature.find("("), 0) :]
        made = "generated from this schema" if node.kind == NodeKind.OPERATOR else ""
        entries.append(entry(node, made)._replace(text=f"here: {node.qualified}{signature}"))
    entries += [] if cause.here else [Entry("here: no function of that name")]
    reasons = [_MISMATCHES[mismatch] for mismatch in cause.mismatches]
    if cause.library:
        reasons = [
            f"it is {cause.library}'s, and the copy of that library which is loaded is too old or absent"
        ]
    summary = f"{cause.needed_by or 'the binary'} needs {cause.qualified}; {'; or else '.join(reasons)}"
    return summary, Section("Undefined symbol", tuple(entries))
