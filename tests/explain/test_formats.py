"""Each tool's format, read into clues with no index."""

import json

import pytest

from opwalk.features.explain.clues import Location, Message, Named, Row, Stack, Undefined, Version
from opwalk.features.explain.formats import FORMATS
from opwalk.features.explain.formats.text import cleaned
from opwalk.frameworks.pytorch.explain.rules import RULES

PLAIN = """\
Traceback (most recent call last):
  File "/w/train.py", line 3, in <module>
    step(x)
  File "/w/net.py", line 9, in step
    return x.blend(y)
RuntimeError: no good"""
TRACEBACKS = {
    "plain": PLAIN,
    "ranks": "\n".join(f"[rank1]: {line}\n[rank0]: waiting" for line in PLAIN.split("\n")),
    "ray": "\n".join(
        f"(Worker pid=41) ERROR 05-01 12:00:00 [core.py:7] {line}" for line in PLAIN.split("\n")
    ),
    "slurm": "\n".join(f" 7: {line}\n12: waiting" for line in PLAIN.split("\n")),
    "another logger": "\n".join(f"node-3 job[5]: {line}" for line in PLAIN.split("\n")),
    "json": json.dumps({"error": PLAIN + "\n"}),
    "indented": "see:\n" + "\n".join(f"    {line}" for line in PLAIN.split("\n")),
    "markdown": "```python\n" + "\n".join(f"> {line}" for line in PLAIN.split("\n")) + "\n```",
    "colab": """\
RuntimeError                              Traceback (most recent call last)
/w/train.py in <module>
      2 x = 1
----> 3 step(x)

1 frames
/w/net.py in step(x)
      8 def step(x):
----> 9     return x.blend(y)
     10

RuntimeError: no good""",
    "ipython": """\
File /w/train.py:3
----> 3 step(x)

File /w/net.py:9, in Net.step(x)
      7 a = 1
   (...)
----> 9     return x.blend(y)

RuntimeError: no good""",
    "rich": """\
╭─── Traceback (most recent call last) ───╮
│ /w/train.py:3 in <module>               │
│                                         │
│ ❱ 3 step(x)                             │
│                                         │
│ /w/net.py:9 in step                     │
│                                         │
│   8 def step(x):                        │
│ ❱ 9 │   return x.blend(y)               │
╰─────────────────────────────────────────╯
RuntimeError: no good""",
    "pytest": "/w/train.py:3: in <module>\n    step(x)\n/w/net.py:9: in step\n    return x.blend(y)\n"
    "E   RuntimeError: no good",
}


def clues(text, kind):
    return [clue for read in (*FORMATS, *RULES.formats) for clue in read(cleaned(text)) if type(clue) is kind]


@pytest.mark.parametrize("name", TRACEBACKS)
def test_a_traceback_is_the_same_in_every_dress(name):
    (stack,), (message,) = clues(TRACEBACKS[name], Stack), clues(TRACEBACKS[name], Message)
    assert [frame[:4] for frame in stack.python] == [
        ("step", "/w/net.py", 9, "return x.blend(y)"),
        ("<module>", "/w/train.py", 3, "step(x)"),
    ]
    assert (message.exception, message.text.partition("\n")[0]) == ("RuntimeError", "no good")


def test_carets_mark_the_expression():
    (stack,) = clues('  File "a.py", line 1, in f\n    y = g(a + b)\n          ~~^~~\nValueError: no', Stack)
    assert stack.python[0].marked == "a + b"


def test_py_spy_has_a_stack_for_each_thread():
    dump = "Thread 7 (active)\n    ns::wait (libx.so)\n    step (a/b.py:4)\nThread 8 (idle)\n run (c.py:2)"
    first, second = clues(dump, Stack)
    assert (first.native[0].function, first.python[0][:3]) == ("ns::wait", ("step", "a/b.py", 4))
    assert second.python[0].function == "run"


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("#0  0x7f in ns::f (x=1,\n    y=2) at /b/f.cpp:12", ("ns::f (x=1, y=2)", "/b/f.cpp", 12)),
        ("  * frame #0: 0x1a libx.dylib`ns::f(int) + 52 at f.mm:12:3", ("ns::f(int)", "f.mm", 12)),
        ("/e/libx.so(_ZN2ns1fEi+0x1a)[0x7f00]", ("_ZN2ns1fEi", "", 0)),
        (
            "========= Invalid __global__ read of size 4\n=========     at k<float>(T1 *)+0x90 in /b/k.cu:7",
            ("k<float>(T1 *)", "/b/k.cu", 7),
        ),
    ],
)
def test_a_native_frame(text, frame):
    assert clues(text, Stack)[0].native[0][:3] == frame


@pytest.mark.parametrize(
    ("text", "location"),
    [
        (
            "a/k.cu:9: kern: block: [0,0,0], thread: [1,0,0] Assertion `i < n` failed.",
            ("a/k.cu", 9, "kern", "i < n"),
        ),
        ("Assertion failed: (i < n), function kern, file k.cpp, line 9.", ("k.cpp", 9, "kern", "i < n")),
        ('RuntimeError: i < n INTERNAL ASSERT FAILED at "a/k.cpp":9, please', ("a/k.cpp", 9, "", "i < n")),
        ("Exception raised from kern at a/k.cpp:9 (most recent call first):", ("a/k.cpp", 9, "kern", "")),
        ("[W412 09:15:31.2 k.cpp:9] Warning: odd (function kern)", ("k.cpp", 9, "kern", "")),
        ("CUDA error: BAD when calling `cublasSgemm( a, b)`", ("", 0, "", "cublasSgemm( a, b)")),
    ],
)
def test_a_location(text, location):
    assert [each[1:] for each in clues(text, Location)] == [location]


@pytest.mark.parametrize(
    ("text", "symbol"),
    [
        ("ImportError: /e/ext.so: undefined symbol: _ZN2ns1fEi", ("_ZN2ns1fEi", "ext.so")),
        ("a.o: undefined reference to `ns::f(int)'", ("ns::f(int)", "a.o")),
        ("dlopen(/e/ext.so, 0x2): Symbol not found: __ZN2ns1fEi", ("__ZN2ns1fEi", "ext.so")),
    ],
)
def test_an_undefined_symbol(text, symbol):
    assert [each[1:] for each in clues(text, Undefined)] == [symbol]


@pytest.mark.parametrize(
    "row",
    [
        "   void k<int, 2>(T1 *)      0.02%     310.000us     24",
        "   3.1     4,410,200     2205.1  void k<int, 2>(T1 *)",
        "| void k<int, 2>(T1 *) | 3.1% | 12 ms |",
        '3.1,4410200,"void k<int, 2>(T1 *)"',
        "  void k<int, 2>(T1 *) (8, 1, 1)x(128, 1, 1), Context 1, Stream 7",
    ],
)
def test_a_row_gives_its_name(row):
    assert [each.name for each in clues(f"Name   Time (%)\n-----  -----\n{row}", Row)] == [
        "void k<int, 2>(T1 *)"
    ]


def test_names_and_the_version():
    text = "PyTorch version: 2.1.0+cu118\nError: WorkNCCL(OpType=ALLREDUCE) and output 0 of MulBackward0"
    assert {"c10d::allreduce_", "torch.distributed.all_reduce", "MulBackward0"} <= {
        n.name for n in clues(text, Named)
    }
    assert [each.release for each in clues(text, Version)] == ["2.1.0"]
