"""Hostile and broken files cost their own edges, quickly and in bounded memory."""

import json
import os
import random
import re
from contextlib import suppress

import pytest

import tiny
from opwalk import InputError, open_index
from opwalk.base import limits
from opwalk.frameworks import Framework
from opwalk.frameworks.pytorch.read.dialect import DIALECT
from opwalk.frameworks.pytorch.read.schema import SchemaError, parse_schema
from opwalk.read.cpp.directives import read_directives
from opwalk.read.cpp.lexical import clean
from opwalk.read.cpp.macros import Expander, ExpansionLimitError
from opwalk.read.cpp.scanner import scan
from opwalk.store.containment import OUR_FAULT
from reliability.hostile import SHAPES, YAML
from reliability.support import finish, snapshot, source_files, spelled, start

ROUNDS = int(os.environ.get("OPWALK_TEST_SEEDS", "4"))
# Exceeding either cap kills the process. The time limits are lowered to keep the test short.
CAPPED = """
import resource
from opwalk.base import limits
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
limits.FILE_SECONDS, limits.BODY_SECONDS = 0.1, 0.1
"""


def test_hostile_files_under_a_memory_and_time_cap(framework):
    for name, (path, make) in SHAPES.items():
        if path != YAML:
            tiny.write_tree(
                framework, f"#- {path.replace('.', f'_{name.replace(chr(32), chr(95))}.')}\n{make(8_000)}"
            )
    (framework / ".gitignore").write_text("*a" * 30 + "b\n" + "**/a/" * 30 + "b\n")
    (framework / f"torch/{'a' * 200}.py").touch()
    words = ["--src", framework, "--format", "json"]
    code, out, _ = finish(start("index", *words, prelude=CAPPED, environment={"OPWALK_JOBS": "1"}))
    warnings = json.loads(out)["warnings"]
    assert code == 0 and len(warnings) > 10
    assert [w for w in warnings if OUR_FAULT in w["message"] or "memory" in w["message"]] == []
    with open_index(framework) as index:
        assert "blend_elements" in tiny.main_route(index.trace("Tensor.blend", device="cuda"))


@pytest.mark.parametrize(
    ("shape", "says"),
    [
        ("open namespaces", "nests too deeply"),
        ("open conditionals", "nests too deeply"),
        ("python sum", "nests too deeply"),
        ("base chain", "only partly linked: it nests too deeply"),
        ("macro chain", "macros nest more than 64 deep"),
        ("open macro calls", "macros expand to too much text"),
    ],
)
def test_a_limit_is_named(index_of, shape, says):
    path, make = SHAPES[shape]
    messages = [warning[3] for warning in index_of(f"#- {path}\n{make(12_000)}")._store.warnings()]
    assert any(says in message for message in messages), messages


def test_a_file_that_is_too_large_or_too_slow(framework, monkeypatch):
    expected = spelled(snapshot(framework))
    monkeypatch.setattr(limits, "FILE_SECONDS", 0.2)
    with (framework / "torch/large.py").open("wb") as file:
        file.truncate(2**32)
    tiny.write_tree(framework, f"//- native/Slow.cpp\n{SHAPES['body noise'][1](200_000)}")
    after = snapshot(framework)
    assert [warning[3] for warning in after[-1]] == [
        "skipped: it takes too long to analyse",
        "skipped: it is larger than 8 MiB",
    ]
    assert spelled(after) == expected


@pytest.mark.parametrize("shape", [name for name, (path, _) in SHAPES.items() if path == YAML])
def test_hostile_yaml_is_refused(index_of, shape):
    with pytest.raises(InputError, match=r"derivatives.yaml:\d+: .*the YAML (nests more|is larger)"):
        index_of(f"#- {YAML}\n{SHAPES[shape][1](20_000)}")


@pytest.mark.parametrize("stage", ["read", "link"])
def test_a_fault_of_ours_costs_one_file(framework, monkeypatch, stage):
    rules = getattr(Framework("pytorch"), stage)
    real = getattr(rules, stage)

    def faulty(first, *rest):
        return 1 / 0 if getattr(first, "path", first).endswith("Fade.cpp") else real(first, *rest)

    monkeypatch.setattr(rules, stage, faulty)
    result = snapshot(framework)
    ((_, path, _, message),) = result[-1]
    assert path.endswith("Fade.cpp") and f"{OUR_FAULT} (ZeroDivisionError" in message
    assert ("blend_kernel", "blend_elements", 5, "") in spelled(result)


TOKEN = re.compile(r"\w+|\s+|.", re.S)
SPICE = [
    *"{}()[]<>,;:.\"'\\#*&=!?@\n\0é",
    *[
        "::",
        "->",
        "<<<",
        ">>>",
        "/*",
        "//",
        "##",
        "...",
        'R"(',
        "[&]",
        "template<",
        "operator",
        "namespace ",
        "using ",
    ],
    *[
        "struct ",
        "return ",
        "auto ",
        "\n#if A\n",
        "\n#else\n",
        "\n#endif\n",
        "\n#define ",
        "\\\n",
        "__VA_ARGS__",
    ],
    *[
        "REGISTER_DISPATCH()",
        "TORCH_LIBRARY()",
        "DEFINE_DISPATCH(",
        "m.impl(",
        "m.def(",
        "lambda ",
        "None",
        "- ",
    ],
]


def mutated(chance, text):
    tokens = TOKEN.findall(text) or [""]
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(len(tokens) + 1)
        other = chance.randrange(len(tokens) + 1)
        inserted = chance.choice([[], [chance.choice(SPICE)], tokens[other : other + chance.choice([1, 6])]])
        tokens[at : at + chance.choice([0, 1, 1, 4])] = inserted
    return "".join(tokens)


def test_fuzzed_cpp_keeps_its_lines_through_the_expander_and_scanner(trees):
    chance = random.Random(1)
    texts = [file.read_text() for file in source_files(*trees) if file.suffix not in (".py", ".yaml")]
    macros = next(text for text in texts if "#define" in text)
    for _ in range(250 * ROUNDS):
        text = mutated(chance, macros + chance.choice(texts))
        directives = read_directives(clean(text))
        with suppress(ExpansionLimitError):
            code = Expander(directives, lambda name: None, DIALECT).expand(directives.text)
            assert code.count("\n") == text.count("\n"), text
            assert all(0 <= found.start <= found.end <= len(code) for found in scan(code)), text


def test_a_fuzzed_schema_is_parsed_or_refused():
    chance, parsed = random.Random(2), 0
    seeds = [
        "add.out(Tensor self, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)",
        'ns::split(Tensor(a -> *) self, SymInt[2]? sizes=[1, 2], str mode="a,b)") -> (Tensor(a)[] all, int)',
    ]
    for _ in range(1000 * ROUNDS):
        with suppress(SchemaError):
            schema = parse_schema(mutated(chance, chance.choice(seeds)), "aten")
            assert parse_schema(schema.qualified + schema.text, "other") == schema
            parsed += 1
    assert 100 * ROUNDS < parsed < 900 * ROUNDS


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_fuzzed_files_are_read_linked_and_checked(trees, seed):
    chance = random.Random(seed)
    originals = {file: file.read_text() for file in source_files(*trees)}
    (trees[-1] / "opwalk.toml").write_text('check.devices = ["cpu", "cuda"]')
    for _ in range(6):
        for file, text in originals.items():
            is_spared = file.suffix == ".yaml" and chance.random() < 0.7
            file.write_text(text if is_spared else mutated(chance, text))
        try:
            with open_index(*trees) as index:
                assert [w for w in index._store.warnings() if OUR_FAULT in w[3]] == []
                index.check()
        except InputError as error:
            assert re.search(r"\.yaml:\d*|nothing to check", str(error)) and OUR_FAULT not in str(error)
