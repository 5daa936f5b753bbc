"""A framework's names stay in its folder. Elsewhere they may only be shown to users, as help or examples."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOMES = ROOT / "tracer/opwalk/frameworks"
SOURCE = {".py", ".pyi", ".c", ".cpp", ".h", ".tcss", ".toml", ".txt"}
PYTORCH = re.compile(
    r"(?i:torch|\baten\b|c10|reftensor|native_functions|derivatives\.yaml)|\bat::|\bAT_|\bTHP[A-Z]"
    r"|\bTensor(Impl|Base|Iterator|List|Options)?\b|StorageImpl|Autograd|Composite[A-Z]|ADInplaceOrView"
    r"|BackendSelect|\bstructured_(?!binding|content)|_DISPATCH\b"
)
MLX = re.compile(r"(?i:mlx)|\bmx\.|\beval_[cg]pu\b")
# Text for users is a string under one of these keywords, or in a constant whose name says that it is.
HELP_KEYWORDS = {"help", "description", "epilog", "placeholder"}
HELP_CONSTANT = re.compile(r"(.*_)?(HELP|EXAMPLES?)")


def is_help(node):
    if isinstance(node, ast.keyword):
        return node.arg in HELP_KEYWORDS
    return isinstance(node, ast.Assign) and HELP_CONSTANT.fullmatch(ast.unparse(node.targets[0]))


def without_help(source):
    lines = source.encode().split(b"\n")
    for holder in filter(is_help, ast.walk(ast.parse(source))):
        for text in ast.walk(holder.value):
            if isinstance(text, ast.Constant):
                for at in range(text.lineno - 1, text.end_lineno):
                    start = text.col_offset if at == text.lineno - 1 else 0
                    end = text.end_col_offset if at == text.end_lineno - 1 else len(lines[at])
                    lines[at] = lines[at][:start] + b" " * (end - start) + lines[at][end:]
    return b"\n".join(lines).decode()


def mentions(file, names=PYTORCH):
    source = file.read_text("utf-8")
    if file.suffix == ".py" and names.search(source):
        source = without_help(source)
    return [f"{at}: {line.strip()}" for at, line in enumerate(source.split("\n"), 1) if names.search(line)]


@pytest.mark.parametrize(("home", "names"), [("pytorch", PYTORCH), ("mlx", MLX)], ids=["pytorch", "mlx"])
def test_only_help_and_examples_name_a_framework_outside_its_folder(home, names):
    files = [file for top in ("tracer", "tui") for file in (ROOT / top).rglob("*") if file.suffix in SOURCE]
    outside = [file for file in files if not file.is_relative_to(HOMES / home)]
    assert 0 < len(outside) < len(files)
    found = [f"{file.relative_to(ROOT)}:{line}" for file in outside for line in mentions(file, names)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ('add(help="é, as in torch.add")\nNAME_EXAMPLES = (\n  "Tensor.to",\n)', 0),
        ('add(help="a name", default="torch.add")', 1),
        ('add(help="a name")  # as ATen has it\nHELP = f(torch)', 2),
        ('"""For c10."""\nis_operator = name.startswith("aten::")', 2),
    ],
)
def test_the_search_tells_help_from_code_and_comments(tmp_path, source, count):
    (tmp_path / "a.py").write_text(source, "utf-8")
    assert len(mentions(tmp_path / "a.py")) == count
