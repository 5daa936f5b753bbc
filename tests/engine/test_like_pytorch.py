"""Protocols, dtype inference and no_grad views. PyTorch itself checks the expected values."""

import json
import subprocess
import sys

import pytest

RUNNER = """
import copy, importlib, json, pickle, sys, numpy as np
rt = importlib.import_module(sys.argv[1])
def quietly(action):
    with rt.no_grad():
        return action()
def plain(value):
    return [value.tolist(), str(value.dtype).partition(".")[2]] if isinstance(value, rt.Tensor) else value
results = {}
for case in json.load(sys.stdin):
    x = rt.tensor([1.0, 2.0], requires_grad=True)
    a, c = x * 1, rt.ones(2)
    view, constant_view = quietly(lambda: (a[:], c[:]))
    *statements, expression = case.split("; ")
    try:
        exec("; ".join(statements))
        results[case] = plain(eval(expression))
    except (RuntimeError, TypeError, ValueError) as error:
        results[case] = "no_grad" if "created in no_grad mode" in str(error) else "raises"
json.dump(results, sys.stdout)
"""
CASES = {
    "rt.ones(2).sum() == 2": [True, "bool"],
    "x != 1": [[False, True], "bool"],
    "2 > x": [[True, False], "bool"],
    "np.ones(2) == c": [[True, True], "bool"],
    "np.float32(1) <= c": [[True, True], "bool"],
    "rt.tensor([0.1]) == 0.1": [[True], "bool"],
    "rt.tensor([True]) == 2": [[False], "bool"],
    "(x >= 1).requires_grad": False,
    "x == None, x != 'a', x == [1.0, 2.0]": [False, True, False],
    "x < None": "raises",
    "2 in x, 3 in x, c in rt.ones(2, 2), 1 in rt.ones(())": [True, False, True, True],
    "'a' in x": "raises",
    "max(x).item()": 2.0,
    "len({c, c, rt.ones(2)})": 2,
    "f'{x.sum()} {x.sum():.2f}'": "3.0 3.00",
    "a.grad_fn is a.grad_fn, (a + 1).grad_fn.next_functions[0][0] == a.grad_fn": [True, True],
    "pickle.loads(pickle.dumps(x.dtype, 0)) is x.dtype, copy.copy(x.device) == x.device": [True, True],
    "pickle.dumps(a.grad_fn, 0)": "raises",
    "-rt.tensor([True])": "raises",
    "1 - rt.tensor([True])": "raises",
    "c - True": "raises",
    "rt.tensor([np.array([16777217.0])])": [[[16777217.0]], "float64"],
    "rt.tensor([1, np.float64(16777217)])": [[1.0, 16777217.0], "float64"],
    "rt.tensor(np.float64(0.1))": [0.1, "float64"],
    "rt.tensor([rt.tensor(0.1, dtype=rt.float64), 1])": [[0.1, 1.0], "float64"],
    "rt.tensor([np.float32(1), np.int64(2), 3.0])": [[1.0, 2.0, 3.0], "float32"],
    "rt.tensor([np.array([], 'int64')])": [[[]], "int64"],
    "rt.tensor([[], []])": [[[], []], "float32"],
    "view.requires_grad, view.grad_fn": [True, None],
    "view.mul_(3)": "no_grad",
    "view[0].fill_(3)": "no_grad",
    "constant_view.copy_(x)": "no_grad",
    "constant_view.mul_(3)": [[3.0, 3.0], "float32"],
    "rt.add(c, c, out=view)": "raises",
    "a.mul_(2); view * 2": "no_grad",
    "c.mul_(x); constant_view * 2": "no_grad",
    "quietly(lambda: view.mul_(3)); view * 2": "no_grad",
    "quietly(lambda: view.mul_(3)); repr(view)": "tensor([3., 6.], grad_fn=<Invalid>)",
    "quietly(lambda: view.mul_(3)); a.sum().backward(); x.grad": [[1.0, 1.0], "float32"],
    "(view * x).sum().backward(); x.grad.tolist(), view.grad": [[1.0, 2.0], None],
    "view.requires_grad_().sum().backward(); x.grad, view.grad.tolist()": [None, [1.0, 1.0]],
    "quietly(lambda: a[0]).backward()": "raises",
}


def outcomes(python, library):
    command = [python, "-c", RUNNER, library]
    return json.loads(subprocess.check_output(command, input=json.dumps(list(CASES)), text=True))


@pytest.fixture(scope="module")
def engine_outcomes():
    return outcomes(sys.executable, "reftensor")


@pytest.mark.parametrize("case", CASES)
def test_the_engine_gives_pytorchs_result(engine_outcomes, case):
    assert engine_outcomes[case] == CASES[case]


def test_these_are_pytorchs_results(torch_python):
    assert outcomes(torch_python, "torch") == CASES
