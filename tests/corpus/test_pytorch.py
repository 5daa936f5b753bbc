"""Facts about PyTorch 2.6.0 and torchvision 0.21."""

import re

import pytest
import yaml

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.schema import parse_schema
from tiny import main_route


def roots(graph):
    return [graph.nodes[root].name for root in graph.roots]


def test_tensor_to_reaches_the_cuda_copy_kernel(corpus):
    graph = corpus.index().trace("Tensor.to", device="cuda")
    route = [re.sub(r"(aten::\w+)\..*", r"\1", name) for name in main_route(graph)]
    expected = (
        "Tensor.to THPVariable_to dispatch_to aten::to to to_impl aten::_to_copy _to_copy aten::copy_ copy_"
        " copy_impl copy_stub copy_kernel_cuda"
    )
    assert " ".join(route[:13]) == expected
    kernel = next(node for node in graph.nodes.values() if node.name == "copy_kernel_cuda")
    assert (kernel.file, kernel.line) == ("aten/src/ATen/native/cuda/Copy.cu", 306)


def test_callers_of_the_cuda_copy_kernel(corpus):
    assert roots(corpus.index().callers("copy_kernel_cuda"))[0] == "Tensor.copy_"
    assert "Tensor.to" in roots(corpus.index().callers("copy_kernel_cuda", unfold_all=True))


def test_callers_of_the_softmax_kernel(corpus):
    assert "F.softmax" in roots(corpus.index().callers("softmax_lastdim_kernel_impl"))


def test_backward_reaches_the_engine(corpus):
    graph = corpus.index().trace("Tensor.backward", to="THPEngine_run_backward")
    assert main_route(graph)[-2:] == ["torch._C._EngineBase.run_backward", "THPEngine_run_backward"]


def printed(argument):
    """Without its alias mark, which the schema writes inside the type."""
    default = "" if argument.default is None else f"={argument.default}"
    return f"{argument.type}{argument.name}{default}"


@pytest.mark.parametrize(
    ("tree", "path", "field"),
    [
        (tree, path, field)
        for tree in ("pytorch-2.6.0", "pytorch-1.13.1")
        for path, field in ((terms.PYTORCH.marker, "func"), ("tools/autograd/derivatives.yaml", "name"))
    ],
)
def test_every_real_schema_parses_and_prints_back(corpus, tree, path, field):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    texts = [entry[field] for entry in yaml.load((corpus.path(tree) / path).read_text(), loader)]
    assert len(texts) > 600
    for text in texts:
        schema = parse_schema(text, "aten")
        arguments = [printed(a) for a in schema.arguments if not a.keyword_only]
        if keywords := [printed(a) for a in schema.arguments if a.keyword_only]:
            arguments += ["*", *keywords]
        ours = f"{schema.local_name}({','.join(arguments)})->{','.join(map(printed, schema.returns))}"
        marks = re.findall(r"(?<=[( ]Tensor)\((.*?)\)", text)
        plain = re.sub(r"(?<=[( ]Tensor)\(.*?\)| ", "", text)
        assert ours.replace(" ", "") == re.sub(r"->\((.*)\)$", r"->\1", plain)
        assert [a.alias for a in (*schema.arguments, *schema.returns) if a.alias] == marks


def test_no_schema_in_a_library_was_skipped(corpus):
    assert [warning for warning in corpus.index()._store.warnings() if "schema" in warning[3]] == []


def test_vision_joins_pytorchs_graph(corpus):
    corpus.index()
    index = corpus.index(corpus.PYTORCH, corpus.VISION)
    assert 0 not in index._store.refreshed
    assert "nms_kernel_impl" in main_route(index.trace("torchvision.ops.nms", device="cuda"))
    route = index.trace("torchvision::nms", device="cuda", to="aten::sort.stable")
    assert {node.tree for node in route.nodes.values()} == {0, 1}
