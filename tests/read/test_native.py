"""The compiled reader's small functions, and safety on noise. CI also runs these under sanitizers."""

import os
import random
from contextlib import suppress

import pytest

from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch.read.python import read_python
from opwalk.frameworks.pytorch.read.rules import RULES
from opwalk.read import _native
from opwalk.read.cpp.heads import parse_declarator, parse_function_head
from opwalk.read.cpp.lexical import clean, readable
from opwalk.read.facts import StepCode

ROUNDS = 500 * int(os.environ.get("OPWALK_TEST_SEEDS", "4"))


def test_its_numbers_are_pythons():
    assert {name: value for name, value in vars(StepCode).items() if name.isupper()} == _native.STEP_CODES
    assert {name: getattr(EdgeTrait, name) for name in _native.EDGE_TRAITS} == _native.EDGE_TRAITS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a /* " */ b // {\nc', "a b c"),
        ("f(\"a\\\"){\", '}', '\"')", "f(\"a\\\"){\", '?', '?')"),
        ('R"x(a)")x" + 1\'000\'000', '"a)"" + 1\'000\'000'),
        ('f("%" PTR"(x"); g()', 'f("%" PTR"(x"); g()'),
        ('é "é" ${body}', '"é"'),
    ],
)
def test_cleaning(text, expected):
    cleaned = clean(text)
    assert cleaned.isascii() and not set("{}") & set(cleaned) and readable(cleaned) == expected


def test_brackets_in_text_that_is_not_ascii():
    assert _native.split_commas("é<a, b>, f(ü, 1), c->d") == ["é<a, b>", " f(ü, 1)", " c->d"]
    assert (_native.closing("é(ü(a))b", 1), _native.closing("((a)", 0)) == (6, -1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("const std::optional< at::Tensor > & w = {}", ("std::optional<at::Tensor>", "w", True)),
        ("C10_UNUSED unsigned long", ("unsigned long", "", False)),
        ("at::Tensor", ("at::Tensor", "", False)),
        ("float *const rows[N][2]", ("float***", "rows", False)),
        ("void (Owner::*done)(int)", ("?", "done", False)),
        ("bool flag : 1", ("bool", "flag", False)),
        ("Args&&... rest", ("Args ...", "rest", False)),
    ],
)
def test_declarators(text, expected):
    assert parse_declarator(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("static inline Tensor a::B<T>::f(int x) const", ("a::B", "f", "Tensor", {"static"})),
        ("B::~B() override", ("B", "~B", "", {"virtual"})),
        ("auto operator()(int x) -> std::pair<A, B>", ("", "operator()", "std::pair<A,B>", set())),
        ("bool A::operator< (A b) = delete", ("A", "operator<", "bool", {"delete"})),
        ("explicit operator const char*()", ("", "operator char*", "", {"explicit"})),
        ("decltype(g(1)) f<float>(void)", ("", "f", "decltype(g(1))", set())),
        ("int a = f(1)", None),
        ("void (*f)(int)", None),
    ],
)
def test_function_heads(text, expected):
    head = parse_function_head(text)
    assert (head and (head.qualifier, head.name, head.returns, head.specifiers)) == expected


def test_a_long_chain_of_conditionals_is_read_at_once():
    chain = "".join(f"auto a{n + 1} = c ? a{n} : a{n};" for n in range(3000))
    (function,) = RULES.read(
        "a.cpp", f"T f() {{ auto a0 = g(); {chain} return a3000; }}", "", {}.get
    ).functions
    assert function.body.steps[0].name == "g" and function.body.steps[0].traits & EdgeTrait.RESULT


CPP_NOISE = """a b T f( ( ) { } [ ] < > , ; : :: -> . = * & ? ~ 1 "s" ' " /* // R"( ${ é \\ <<< >>> [&] A_B(
    operator template auto int using typedef namespace struct if else for switch case return new throw
    decltype CHECK( public"""
PYTHON_NOISE = """a b self f( ( ) [ ] { } , : ; . = += := * ** - < @ -> 1 1e 's' ' f' f'{ }' ! \\ # é impl(
    def class if elif else for in not is lambda with as try except match case return del import from async
    await yield type super()"""


def noise(chance, words, separators):
    count = chance.choice([3, 8, 20])
    return "".join(chance.choice(words) + chance.choice(separators) for _ in range(count))


def test_cpp_noise_is_read():
    chance, with_steps = random.Random(1), 0
    for _ in range(ROUNDS):
        head, body = (noise(chance, CPP_NOISE.split(), ["", " ", " ", "\n"]) for _ in range(2))
        text = f"void g(T a) {{ {body} }}\n{head}(T b) {{}}"
        functions = RULES.read("a.cu", text, "", {}.get).functions
        steps = [step for function in functions if function.body for step in function.body.steps]
        assert all(1 <= step.line <= text.count("\n") + 1 for step in steps), text
        with_steps += bool(steps)
    assert with_steps > ROUNDS // 20


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_python_noise_is_read_or_refused():
    chance, clean_reads = random.Random(2), 0
    for _ in range(ROUNDS * 5):
        text = chance.choice(["def g(a):\n  ", "def g(", "def g(a):\n  if a:\n    "])
        text += noise(chance, PYTHON_NOISE.split(), ["", " ", " ", " ", "\n  "])
        refused = bool(read_python("m.py", text, "m").warnings)
        clean_reads += not refused
        with suppress(SyntaxError):
            compile(text, "m.py", "exec")
            assert not refused, text
    assert clean_reads > ROUNDS // 50
