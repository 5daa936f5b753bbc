"""Small extensions, each correct until one edit."""

import tomllib
from pathlib import Path

import pytest

import tiny
from opwalk import open_index
from opwalk.frameworks.pytorch.read.schema_grammar import refusal

CASES = tomllib.loads((Path(__file__).parents[2] / "fixtures/check/twins.toml").read_text())["case"]


def findings(root, source):
    with open_index(tiny.write_tree(root, source)) as index:
        return index.check().findings


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_edit_gives_its_finding_and_the_twin_is_silent(tmp_path, case):
    old, new = case["edit"]
    assert case["tree"].count(old) == 1
    assert [found.message for found in findings(tmp_path, case["tree"])] == []
    found = findings(tmp_path, case["tree"].replace(old, new))
    assert [f"{f.severity} {f.rule} {f.place}" for f in found] == [case["finds"]], [f.message for f in found]
    assert case["says"] in found[0].message


@pytest.mark.parametrize(
    ("schema", "is_refused"),
    [
        (
            "f(Tensor! a, Tensor(b!)? b, Tensor(c -> *)[] c, int[2] d=1, *, str e='x,)') -> (Tensor x, int)",
            False,
        ),
        (
            "f(Dict(str, int) a, __torch__.torch.classes.a.B b, ScalarType? t=float32, float x=-1e-5) -> ()",
            False,
        ),
        ("f(int a=1, int[] b, ...) -> ...", True),
        ("f(Tensor a)", True),
        ("f(Tensor a,) -> ()", True),
        ("f(Tensor) -> ()", True),
        ("f(Tensor& a) -> ()", True),
        ("f(Tensor(!) a) -> ()", True),
        ("f(Tensor in) -> ()", True),
        ("f(bool a=true) -> ()", True),
        ("f(Tensor[] a=[]) -> ()", True),
        ("f(Tensor a) -> Tensor, Tensor", True),
        ("f.default(Tensor a) -> ()", True),
        ("f(" + "(" * 2000, True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_which_schemas_are_refused(schema, is_refused):
    assert bool(refusal(schema, "kiln", may_be_name=False)) == is_refused
