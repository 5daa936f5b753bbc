"""Source is read, or a warning says where and why it was not."""

import pytest

import tiny

KERNEL = "at::Tensor twice(const at::Tensor& x) { return x; }\n"
LIBRARY = 'TORCH_LIBRARY(mine, m) { m.def("late(Tensor x) -> Tensor", &twice); }\n'


def operators(index):
    return {node.name for node in index.export().nodes.values() if node.kind == "operator" and node.file}


@pytest.mark.parametrize(
    ("opening", "method", "closing"),
    [
        ("static auto all = torch::RegisterOperators()", "op", ";"),
        ("TORCH_LIBRARY(mine, m) { m", "def", ";}"),
    ],
)
def test_a_long_chain_of_registrations_is_read(index_of, opening, method, closing):
    names = [f"mine::op{number}" for number in range(700)]
    chain = "".join(f'\n  .{method}("{name}(Tensor x) -> Tensor", &twice)' for name in names)
    index = index_of(None, f"//- ops.cpp\n{KERNEL}{opening}{chain}{closing}\n")
    assert operators(index) == set(names) and not index._store.warnings()
    assert tiny.links(index, names[-1]).splitlines() == [
        "mine::op699 ops.cpp:702",
        "  dispatch CompositeImplicitAutograd twice ops.cpp:1",
    ]


def test_a_long_schema_is_read(index_of):
    arguments = ", ".join(f"Tensor argument_{number}" for number in range(200))
    index = index_of(None, f'//- ops.cpp\nTORCH_LIBRARY(mine, m) {{ m.def("wide({arguments}) -> ()"); }}')
    assert index.show("mine::wide")[0].node.signature.endswith("Tensor argument_199) -> ()")


@pytest.mark.parametrize("data", ['const char* code = "{}";', 'std::string code(R"({})");'])
def test_long_data_costs_nothing(index_of, data):
    index = index_of(None, f"//- ops.cpp\n{KERNEL}{data.format('x' * 30_000)}\n{LIBRARY}")
    assert operators(index) == {"mine::late"} and not index._store.warnings()


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ("/* to do", "comment or raw string is never closed"),
        ('const char* code = R"(', "comment or raw string is never closed"),
        ("#if 0", "#if is never closed"),
        ("void helper(int a,", "parenthesis is never closed"),
        (f"void wide({'int argument, ' * 2_000} int last) {{}}", "over 20,000 characters"),
    ],
    ids=lambda text: text[:12],
)
def test_what_is_skipped_is_reported_at_its_line(cli, tmp_path, fault, says):
    early = LIBRARY.replace("late", "early")
    root = tiny.write_tree(tmp_path, f"//- ops.cpp\n{KERNEL}{early}{fault}\n{LIBRARY}")
    warning = cli("index", "--src", root, "--format", "json").json()["warnings"][0]
    assert (warning["file"], warning["line"]) == ("ops.cpp", 3) and says in warning["message"]
    assert "unread-source" in cli("check", "--src", root).out
