"""The commands on real source. The benchmarks compare them with the wheel."""


def test_a_one_operator_kernel_file_lists_that_operator_and_its_tests(corpus, monkeypatch):
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    impact = corpus.index().affected("ActivationGeluKernel.cu")
    names = [each.node.name for each in impact.operators]
    assert "aten::gelu" in names and len(names) < 10 and all("gelu" in name for name in names)
    assert ("test/test_ops.py", "*_nn_functional_gelu_*") in [(test.file, test.name) for test in impact.tests]
    assert impact.commands[0].endswith("test/test_ops.py -k '_nn_functional_gelu_ and cuda'")


def test_mps_lacks_what_only_its_raising_fallback_would_serve(corpus):
    statuses = {each.operator.name: each.status for each in corpus.index().coverage("mps").operators}
    asked = ("mm", "linear_backward", "matmul", "col2im", "linalg_qr.out")
    assert [statuses[f"aten::{name}"] for name in asked] == [
        "native",
        "native",
        "composite",
        "fallback",
        "missing",
    ]
