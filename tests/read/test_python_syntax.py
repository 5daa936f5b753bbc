"""The reader finds a call wherever Python's grammar allows one, and agrees with `ast` on real code."""

import argparse
import ast
import dataclasses
import typing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import indent
from types import SimpleNamespace

import pytest

from opwalk.base.model import EdgeKind
from opwalk.frameworks.pytorch.read.python import read_python
from opwalk.read.facts import Facts
from opwalk.read.python.lowering import parameters_of
from opwalk.read.python.reader import PythonReader

# Each calls `hit` on its last line that mentions it, and never calls `miss`.
BODIES = [
    "return hit()",
    "a = b = hit(); pass",
    "a: miss.T = hit()",
    "a, *b = c = 1, hit()",
    "a[hit()] += 1",
    "del a[hit()], b.c",
    "assert a, hit()",
    "raise a from hit()",
    "yield from hit()",
    "a = yield hit()",
    "await hit() ** -2",
    "a = not ~-hit() in b is not c",
    "a = 1 if b else 2 if hit() else 3",
    "a = lambda b, c=1, *d: hit()",
    "a[1:, ::hit(), ...]",
    "a(*b, c=1, **hit())",
    "a(b for c, (d, *e) in f if g if hit())",
    "{**a, b: hit()}",
    "{a: hit() async for a in b}",
    "[(a := hit()), 1e-3, 0xE+1, .5j, 0o7, 0b1, 1if 2else 3]",
    "a = (\n  b  # miss(\n  .c(\n    hit(),\n  ))",
    "1.5.hex(1..real, hit())",
    "with (hit() for a in b):\n  pass",
    "type in [hit()]",
    "a = b + \\\n  hit()",
    "'miss()' r'\\'' b\"miss()\"; hit()",
    '"""\nmiss()\n"""\nhit()',
    "f'{{miss()}} \\N{DASH} {a!r:>{hit()}}'",
    "f'{a != b} {hit()=}' 'miss()'",
    "rf'\\{hit()}'",
    "f'{a['b'] + f'{hit()}'}'",
    "é = ñ.ü + hit('日本')",
    "if a: pass\nelif b: pass\nelse: hit()",
    "while a:\n  break\nelse:\n  hit()",
    "async for a.b, c[0] in d, hit():\n  continue",
    "try:\n  pass\nexcept* (a, b) as c:\n  pass\nelse:\n  pass\nfinally:\n  hit()",
    "with (a as b, hit() as (c, d),):\n  pass",
    "with (a).b as c, (d), hit():\n  pass",
    "async with a:\n\thit()",
    "match a, b:\n  case miss(x=1) | {'k': [*_]} if c: pass\n  case _:\n    hit()",
    "match = type = case = print; match(hit())",
    "type A[T] = miss[T]\nhit()",
    "@a\ndef b[T](c: int = 1, /, *, d) -> None:\n  global e\n  hit()",
    "class A:\n  def b(self): miss()\nhit()",
    "try:\n  pass\nexcept A, hit():\n  pass",
    "t'{a!r:>{hit()}}'",
    "type A[T = miss, *U = *tuple[int]] = T\ndef b[\n  T: int = str,\n]():\n  hit()",
    "return *(a), *[hit()]",
    "a = *hit(), b",
    "{hit(): a for a in b}",
    "try:\n  pass\nexcept A as miss:\n  miss()\n  hit()",
    "type(a).b = hit()",
    "print >> a, hit()",
    "from a import (b as miss)\nimport c.d\nhit()",
]


def calls(facts, name):
    uses = (use for bound in facts.python_names for use in bound.uses)
    return [use.line for use in uses if use.path == ("m", name) and use.kind == "call"]


@pytest.mark.parametrize("body", BODIES)
def test_a_call_is_found(body):
    lines = ["async def f(a: int = {1: 2}, b=lambda x, y=0: 0, *c):", *indent(body, "    ").split("\n")]
    facts = read_python("m.py", "\n".join([*lines, "def after(): pass"]), "m")
    expected = max(number for number, line in enumerate(lines, 1) if "hit" in line)
    assert (facts.warnings, calls(facts, "hit"), calls(facts, "miss")) == ([], [expected], [])
    assert [(b.qualified, b.line, b.end_line, b.signature) for b in facts.python_names[1:]] == [
        ("m.f", 1, len(lines), "(a, b)"),
        ("m.after", len(lines) + 1, len(lines) + 1, "()"),
    ]


@pytest.mark.parametrize("module", [argparse, ast, dataclasses, typing])
def test_functions_agree_with_ast_on_the_standard_library(module):
    text = Path(module.__file__).read_text()
    facts = read_python("m.py", text, "m")
    defined = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    called = {
        (node.lineno, node.end_lineno): {
            (call.func.id, call.lineno)
            for statement in node.body
            for call in ast.walk(statement)
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
        }
        for node in defined
    }
    functions = [bound for bound in facts.python_names if bound.kind == "function"]
    assert facts.warnings == [] and len(functions) > 20
    own = {bound.qualified[2:] for bound in functions}
    for bound in functions:
        found = {
            (use.path[1], use.line) for use in bound.uses if len(use.path) == 2 and use.kind is EdgeKind.CALL
        }
        assert {call for call in called[bound.line, bound.end_line] if call[0] in own} <= found, (
            bound.qualified
        )


def test_a_syntax_error_in_a_body_costs_that_function():
    facts = read_python("m.py", "def f():\n    miss()\n    print 'a'\ndef g():\n    hit()\n", "m")
    assert facts.warnings == [(3, "partly skipped: invalid syntax")]
    assert (calls(facts, "hit"), calls(facts, "miss")) == ([5], [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("a = 1\ndef f():\n    g(\n", (3, "partly skipped: a bracket is never closed")),
        ("a = 1\nb = 'c\n", (2, "partly skipped: a string is never closed")),
        ("def f():\n    a, := b", (2, "partly skipped: invalid syntax")),
        ("a = 1)\n", (1, "partly skipped: a bracket closes nothing")),
        ("a = 1\nb = '\0'\n", (2, "partly skipped: it holds a NUL byte")),
        ("def f():\n    return " + "-" * 5000 + "1", (1, "partly skipped: it nests too deeply")),
    ],
)
def test_what_cannot_be_read_is_named(text, warning):
    assert read_python("m.py", text, "m").warnings == [warning]


BROKEN = [
    "miss(",
    "miss([)",
    "miss())",
    "a = 'miss()",
    "a = = miss()",
    "if miss()\n            pass",
    "else: miss()",
]


@pytest.mark.parametrize("broken", BROKEN)
@pytest.mark.parametrize("before", ["class A:", "if a:\n    pass\nelse:"])
def test_a_broken_body_leaves_the_definitions_around_it(before, broken):
    head = f"{before}\n    def e(): hit()\n    @a\n    def f(b):\n        miss()\n        "
    text = f"{head}{broken}\n\n    @a\n    def g():\n        hit()\n# end\ndef h():\n    hit()\n"
    facts = read_python("m.py", text, "m")
    assert [line for line, _ in facts.warnings] == [head.count("\n") + 1]
    assert [bound.qualified[-1] for bound in facts.python_names if bound.kind == "function"] == [*"efgh"]
    hits = [number for number, line in enumerate(text.split("\n"), 1) if "hit" in line]
    assert (calls(facts, "hit"), calls(facts, "miss")) == (hits, [])


@pytest.mark.parametrize(
    "broken", ["def f(a:\n    miss()", "def f(a) miss()", "a = [1,\n  2", "class (:\n  pass"]
)
def test_a_broken_statement_costs_itself(broken):
    facts = read_python("m.py", f"import a\n{broken}\ndef g(): hit()\n", "m")
    assert [line for line, _ in facts.warnings] == [2]
    assert [bound.qualified for bound in facts.python_names] == ["m", "m.a", "m.g"]
    assert calls(facts, "hit") == [3 + broken.count("\n")]


def test_the_newest_syntax_outside_functions():
    text = (
        'lazy import a\ntype S = int\nb = f"{d["a"]}"\nclass C[T = int](D):\n  def f[U](self): hit(c.\nd)\n'
    )
    facts = read_python("m.py", text, "m")
    assert [bound.qualified for bound in facts.python_names] == ["m", "m.a", "m.C", "m.C.f", "<heirs>.D"]
    assert (facts.warnings, calls(facts, "hit")) == ([], [5])


@pytest.mark.parametrize("step", [" ", "\\\n "])
def test_more_blocks_than_the_parser_can_hold_are_refused(step):
    with pytest.raises(RecursionError):
        read_python("m.py", "".join(f"{step * depth}if a:\n" for depth in range(600)), "m")


def test_threads_read_at_once_and_without_a_framework():
    def read(text):
        facts = Facts("m.py")
        PythonReader(facts, text, "m").read()
        return facts

    texts = [Path(module.__file__).read_text() for module in (ast, dataclasses)]
    expected = [read(text) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, texts * 2)) == expected * 2
    assert all(len(facts.python_names) > 20 for facts in expected)


def test_what_a_finally_binds_wins():
    facts = read_python("m.py", "try:\n  from a import f\nfinally:\n  def f(): hit()", "m")
    assert [(bound.qualified, bound.kind) for bound in facts.python_names[1:]] == [("m.f", "function")]


@pytest.mark.parametrize(
    ("handler", "expected"),
    [("g = None", ["a"]), ("from b import g", ["a", "b"]), ("from b import g; raise", ["a"])],
)
def test_a_handler_does_not_displace_what_was_tried(handler, expected):
    text = f"def f():\n  try:\n    from a import g\n  except E:\n    {handler}\n  g()"
    (use,) = read_python("m.py", text, "m").python_names[1].uses
    assert [path[0] for path in (use.path, *use.others)] == expected


@pytest.mark.parametrize("annotation", ["T | None", "None | T", "Optional[T]"])
def test_an_optional_parameter_has_its_type(annotation):
    (use,) = read_python("m.py", f"def f(a: {annotation}): a.b()", "m").python_names[1].uses
    assert use.path == ("m", "T", "()", "b")


@pytest.mark.parametrize("arm", ["if b: pass\n    g = late", "if b: g = late"])
def test_an_arm_keeps_what_it_binds_in_and_after_an_inner_if(arm):
    text = f"def f(a, b):\n  g = early\n  if a:\n    {arm}\n  g()"
    use = read_python("m.py", text, "m").python_names[1].uses[-1]
    assert {use.path, *use.others} == {("m", "early"), ("m", "late")}


def test_a_functions_parameters():
    found = parameters_of("  def f[T](a, /, b: T = 1, *c: int, d, e=2, **g):\n    pass")
    assert [(p.name, p.kind.name, bool(p.default)) for p in found] == [
        ("a", "POSITIONAL", False),
        ("b", "POSITIONAL", True),
        ("c", "REST", False),
        ("d", "KEYWORD", False),
        ("e", "KEYWORD", True),
        ("g", "REST", False),
    ]
    assert parameters_of("a = 1") is parameters_of("def f(:") is parameters_of("") is None


def test_a_continuation_at_the_margin_takes_the_next_lines_indentation():
    assert calls(read_python("m.py", "def f():\n  g()\n\\\n  hit()\n", "m"), "hit") == [4]


def test_repeated_compiling_gives_a_bounded_number_of_uses():
    facts = read_python("m.py", "def f():\n  x = K()\n" + "  x = m.compile(x)\n" * 400, "m")
    assert 400 < len(facts.python_names[1].uses) < 400 * 20


def test_a_loops_conditions_end_with_it():
    facts = read_python("m.py", "def f(a):\n  for b in a:\n    if b: continue\n    g()\n  h()", "m")
    assert [(use.path[-1], use.clauses) for use in facts.python_names[1].uses] == [("g", ("~b",)), ("h", ())]


def test_an_augmented_assignment_keeps_its_targets_type():
    facts = read_python("m.py", "def f(a: T):\n  a += 1\n  a.b()", "m")
    assert [use.path for use in facts.python_names[1].uses] == [
        ("m", "T", "()", "__iadd__"),
        ("m", "T", "()", "b"),
    ]


def test_ctrl_c_while_parsing_is_not_taken_for_a_fault(monkeypatch):
    readings = []

    def clock():
        readings.append(0)
        if len(readings) == 3:
            raise KeyboardInterrupt
        return 0

    monkeypatch.setattr("opwalk.read.trees.time", SimpleNamespace(thread_time=clock))
    with pytest.raises(KeyboardInterrupt):
        read_python("m.py", "a = b(c)\n" * 2000, "m")
