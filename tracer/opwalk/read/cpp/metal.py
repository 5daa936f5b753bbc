"""Metal's shading language: C++ with address spaces, whose kernels the host asks for by name."""

import re
from collections.abc import Iterator

from opwalk.read.cpp.lexical import string_value
from opwalk.read.facts import ShaderName

SUFFIX = ".metal"
ANY_TEXT = "*"  # in a shader's name: a field that is filled in before its source is compiled

_OWN_ATTRIBUTE = re.compile(r"\[\[(?:kernel[\],]|host_name\(|buffer\()")
_OWN_WORDS = re.compile(r"\busing namespace metal;|\bMETAL_FUNC\b")
_ATTRIBUTE = re.compile(r"\[\[\s*+([a-z_]\w*+)(?:[^\[\];{}]*+)\]\]")
_KERNEL = re.compile(r"\bkernel(?=\s+void\b)|(?<=\bvoid )kernel\b")
_SPACE = re.compile(r"\b(?:device|constant|thread|threadgroup)(?= +[A-Za-z_]|\s*\{)")
_INSTANTIATION = re.compile(r'\btemplate\s*\[\[\s*host_name\s*\(([\s"\w]*)\)\s*\]\]([^;]*);')
_INSTANTIATED = re.compile(r"\b(?!decltype\b)(\w+)\s*[<(]")  # its template arguments may be deduced
_FUNCTOR = re.compile(r"\b\w+_functor\b")
_RAW_STRING = re.compile(r'\bR"(\w*)\((.*?)\)\1"', re.S)
_DEFINES_KERNEL = re.compile(r"^[ \t]*(?:kernel|\[\[kernel\]\]) void ([\w{}]+) *\(", re.M)
_FIELD = re.compile(r"\{\w*\}")


def is_metal(text: str, path: str) -> bool:
    """A header can only be told by what it holds."""
    if path.endswith(SUFFIX) or _OWN_ATTRIBUTE.search(text):
        return True
    return ("namespace metal;" in text or "METAL_FUNC" in text) and bool(_OWN_WORDS.search(text))


def as_plain_cpp(text: str) -> str:
    """A kernel is marked as CUDA marks its own."""
    text = _INSTANTIATION.sub(_blank, text)
    text = _ATTRIBUTE.sub(lambda found: "__global__" * (found[1] == "kernel") + _blank(found), text)
    return _SPACE.sub("", _KERNEL.sub("__global__", text))


def _blank(found: re.Match[str]) -> str:
    return " " + "\n" * found[0].count("\n")


def instantiations(code: str) -> Iterator[ShaderName]:
    """Each `template [[host_name("name")]] kernel void function<T>(...)`, once macros are expanded."""
    line, counted = 1, 0
    for found in _INSTANTIATION.finditer(code):
        line, counted = line + code.count("\n", counted, found.start()), found.start()
        if function := _INSTANTIATED.search(_ATTRIBUTE.sub("", found[2])):
            functor = _FUNCTOR.search(found[2])
            yield ShaderName(string_value(found[1]), function[1], line, functor[0] if functor else "")


def embedded_source(text: str) -> tuple[str, list[ShaderName]]:
    """The raw strings that define kernels, on their own lines, and the kernels whose names have fields."""
    pieces, names, copied, line = [], [], 0, 1
    for string in _RAW_STRING.finditer(text):
        source = string[2]
        if not _DEFINES_KERNEL.search(source):
            continue
        pieces.append("\n" * text.count("\n", copied, string.start(2)))
        line += len(pieces[-1])
        for kernel in _DEFINES_KERNEL.finditer(source):
            if _FIELD.search(kernel[1]):
                at = line + source.count("\n", 0, kernel.start())
                names.append(ShaderName(_FIELD.sub(ANY_TEXT, kernel[1]), _stem(kernel[1]), at))
        source = _DEFINES_KERNEL.sub(lambda kernel: kernel[0].replace(kernel[1], _stem(kernel[1])), source)
        pieces.append(_unformatted(source))
        line, copied = line + source.count("\n"), string.end(2)
    return "".join(pieces), names


def _stem(name: str) -> str:
    return name.partition("{")[0].rstrip("_") or "kernel_" if "{" in name else name


def _unformatted(source: str) -> str:
    """A format string doubles its braces, and its fields most often stand for types."""
    if "{{" not in source:
        return source
    return re.sub(r"\{\{|\}\}|\{(\w*)\}", lambda part: part[0][0] if part[1] is None else "auto", source)
