"""What the resolver makes of several clues together."""

import gzip
import io
import sys

import pytest

import tiny
from opwalk import InputError, NotFoundError, open_index
from opwalk.base import limits
from opwalk.base.diagnosis import Hidden, Mismatch, SymptomKind

SOURCE = r"""
#- native/native_functions.yaml
- func: pick(Tensor self, bool each=False) -> Tensor
  variants: function, method
  dispatch:
    CPU: pick_cpu
    CUDA: pick_cuda
- func: skim(Tensor self) -> Tensor
  variants: function, method
  dispatch:
    CPU: skim_cpu
- func: pair(Tensor self, Tensor other) -> Tensor
  variants: function, method
  dispatch:
    CPU: pair_cpu
//- native/Pick.cpp
namespace at::native {
void refuse(const char* caller) { TORCH_CHECK(false, caller, " cannot be made to repeat its results"); }
Tensor pick_cpu(const Tensor& self, bool each) {
  if (each) {
    TORCH_CHECK(first < limit, "Target ", first, " is out of bounds.");
    return self;
  }
  TORCH_CHECK(sum < limit, "Target ", sum, " is out of bounds.");
  refuse("pick_cpu");
  return self;
}
Tensor skim_cpu(const Tensor& self) {
  TORCH_CHECK(top < limit, "Target ", top, " is out of bounds.");
  refuse("skim_cpu");
  return self;
}
Tensor pair_cpu(const Tensor& self, const Tensor& other) {
  if (self.dim() == 1) {
    TORCH_CHECK(other.dim() == 1, "no way to pair ", self.sizes(), " with ", other.sizes());
  } else if (other.dim() == 1) {
    TORCH_CHECK(self.dim() == 1, "no way to pair ", self.sizes(), " with ", other.sizes());
  }
  std::string label = "layer name: " + name;
  return self;
}
void named(std::string name, int8_t index) { }
void vendors() { TORCH_CHECK_WITH(VendorError, ok, "vendor: ", code, ". The input may need to be packed"); }
void others() { throw other_exception(code + ". The input may need to be packed"); }
void by_index() { TORCH_CHECK_INDEX(index_ok, "this position is past the end"); }
void by_value() { TORCH_CHECK(value_ok, "this position is past the end"); }
#define CHECK_SHAPE(x, ...) TORCH_CHECK(fits(x), #x " must have shape (" #__VA_ARGS__ ")")
#define CHECK_INPUT(y) CHECK_SHAPE(y, n)
void attend() {
  CHECK_SHAPE(q, batch, heads);
  CHECK_SHAPE(k, batch, heads);
  CHECK_INPUT(v);
}
void counted(int64_t count) { }
}
//- native/cuda/Pick.cu
#define CHECK_CLASS(INDEX) CUDA_KERNEL_ASSERT(INDEX >= 0 && INDEX < classes)
namespace at::native {
__global__ void other_kernel(int t) { CHECK_CLASS(t); }
__global__ void pick_kernel(int t) {
  CHECK_CLASS(t); // of pick
}
Tensor pick_cuda(const Tensor& self, bool each) {
  TORCH_CHECK(all < limit, "Target ", all, " is out of bounds.");
  TORCH_CUDABLAS_CHECK(cublasSgemm(handle, a, b, CUDA_R_16F));
  TORCH_CUDABLAS_CHECK(cublasSgemm(handle, a, b, CUDA_R_16BF));
  pick_kernel<<<1, 1>>>(0);
  return self;
}
}
//- native/sparse/Pick.cpp
void sparse_skim() { TORCH_CHECK(sparse_ok, "there is nothing here to skim"); }
//- native/Skim.cpp
void dense_skim() { TORCH_CHECK(dense_ok, "there is nothing here to skim"); }
#- torch/_refs/__init__.py
def pair(a, b):
    raise RuntimeError(f"no way to pair {a.shape} with {b.shape}")
def told(words):
    raise RuntimeError(words)
"""
TARGET = "RuntimeError: Target 7 is out of bounds."
PAIR = "RuntimeError: no way to pair [2, 3] with [4]"
ASSERTION = "../native/cuda/Pick.cu:3: pick_kernel: block: [0,0,0], Assertion `t >= 0 && t < classes` failed."
ASYNCHRONOUS = "RuntimeError: CUDA error: device-side assert triggered"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tiny.write_framework(tmp_path_factory.mktemp("diagnosed"), SOURCE)


@pytest.fixture(scope="module")
def index(root):
    with open_index(root) as opened:
        yield opened


def traceback(code, message):
    return f'Traceback (most recent call last):\n  File "/w/train.py", line 5, in main\n    {code}\n{message}'


def sites(index, text):
    return [site.quote.lines[0] for site in index.explain(text).found.sites]


def needs(index, text):
    return [site.needs for site in index.explain(text).found.sites]


def test_a_message_alone_lists_its_sites_and_what_tells_them_apart(index):
    answer = index.explain(TARGET)
    assert len(answer.found.sites) == 4 and not answer.found.is_sure and answer.found.reach is None
    assert answer.summary == "4 sites can raise this, and the paste does not say which"
    texts = [entry.text for section in answer.sections for entry in section.entries]
    assert {"when each", "for aten::skim", "the tensors' device tells some of these apart"} <= set(texts)


@pytest.mark.parametrize(
    ("code", "conditions"),
    [
        ("y = x.skim()", ["top < limit"]),
        ("y = torch.pick(x)", ["sum < limit", "all < limit"]),
        ("y = torch.pick(x, each=True)", ["first < limit", "all < limit"]),
        ("y = x.pick(True)", ["first < limit", "all < limit"]),
        ("y = torch.skim(", ["top < limit"]),
    ],
)
def test_the_users_line_chooses_among_sites(index, code, conditions):
    assert needs(index, traceback(code, TARGET)) == conditions


def test_the_answer_leads_with_the_users_line_and_the_failed_condition(index):
    answer = index.explain(traceback("y = x.skim()", TARGET))
    assert answer.summary.split("\n") == [
        "/w/train.py:5: y = x.skim()",
        "aten::skim needs top < limit (top = 7)",
        "raised at aten/src/ATen/native/Pick.cpp:13",
    ]
    assert [node.name for node in answer.found.route.nodes.values()][-2:] == ["aten::skim", "skim_cpu"]


@pytest.mark.parametrize(
    ("where", "conditions"),
    [
        ("pick_cpu at ../native/Pick.cpp:8", ["sum < limit"]),
        ("skim_cpu at ../native/Pick.cpp:8", ["top < limit"]),
        ("pick_cpu at ../native/Pick.cpp:99", ["sum < limit", "first < limit"]),
        ("pick_cpu at ../native/Pick.cpp:8\nPyTorch version: 1.9.0", ["sum < limit", "first < limit"]),
    ],
)
def test_a_line_number_yields_to_the_function_and_to_the_release(index, monkeypatch, where, conditions):
    monkeypatch.setattr(index._store, "trees", (index.trees[0]._replace(version="2.6.0"),))
    assert needs(index, f"{TARGET}\nException raised from {where}") == conditions


@pytest.mark.parametrize(
    ("code", "kernel"), [("torch.join(a, b)", "join_cpu"), ("torch.join(on_mps, b)", "join_mps")]
)
def test_the_route_into_shared_code_is_a_usual_devices_unless_another_is_named(index_of, code, kernel):
    index = index_of("""
#- native/native_functions.yaml
- func: join(Tensor self, Tensor other) -> Tensor
  dispatch:
    CPU: join_cpu
    MPS: join_mps
//- native/Join.h
inline void common_size(int a, int b) { TORCH_CHECK(a == b, "these two sizes have nothing in common"); }
//- native/Join.cpp
#include <ATen/native/Join.h>
namespace at::native {
void set_up(int a, int b) { common_size(a, b); }
Tensor join_cpu(const Tensor& self, const Tensor& other) { set_up(m, n); return self; }
}
//- native/mps/Join.mm
#include <ATen/native/Join.h>
namespace at::native {
Tensor join_mps(const Tensor& self, const Tensor& other) { common_size(m, n); return self; }
}
""")
    found = index.explain(traceback(code, "RuntimeError: these two sizes have nothing in common")).found
    assert kernel in [node.name for node in found.route.nodes.values()]


WITH_OUT = """
#- native/native_functions.yaml
- func: gather.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dispatch:
    CPU: gather_out
- func: gather(Tensor self) -> Tensor
  dispatch:
    CPU: gather
//- native/Gather.cpp
namespace at::native {
Tensor& gather_out(const Tensor& self, Tensor& out) {
  TORCH_CHECK(in_range, "that element lies beyond the last one");
  return out;
}
Tensor gather(const Tensor& self) { return gather_out(self, made); }
}
"""


@pytest.mark.parametrize(
    ("code", "operator"),
    [("torch.gather(x)", "aten::gather"), ("torch.gather(x, out=y)", "aten::gather.out")],
)
@pytest.mark.parametrize("message", ["that element lies beyond the last one", "no source has these words"])
def test_the_out_overload_is_named_only_for_a_line_that_gives_out(index_of, code, operator, message):
    found = index_of(WITH_OUT).explain(traceback(code, f"RuntimeError: {message}")).found
    assert found.operator.qualified == operator


@pytest.mark.parametrize(
    "message",
    [
        "pair(): argument 'other' (position 2) must be Tensor, not list",
        "pair(): argument 'other' must be Tensor, not list",
        "pair() received an invalid combination of arguments - got (Tensor, list), but expected one of:",
    ],
)
def test_arguments_that_the_parser_refuses_lead_to_the_signature(index, message):
    answer = index.explain(traceback("torch.pair(x, [1])", f"TypeError: {message}"))
    assert answer.summary.endswith("\nthe arguments fit no signature of pair(), so nothing ran")
    assert any("(Tensor self, Tensor other)" in e.note for s in answer.sections for e in s.entries)


def test_python_that_copies_the_parsers_words_is_not_where_they_were_raised(index_of):
    words = "received an invalid combination of arguments - got"
    index = index_of(f'#- torch/_refs/__init__.py\ndef space(a):\n    raise TypeError(f"{words} ({{a}})")\n')
    assert (
        index.explain(traceback("x.pair(axes=0)", f"TypeError: pair() {words} (axes=int)")).found.sites == ()
    )


INDEXED = """
#- native/native_functions.yaml
- func: check(Tensor self) -> Tensor
  variants: function, method
//- native/Check.cpp
namespace at::native {
Tensor check(const Tensor& self) { TORCH_CHECK(fits, "this tensor is of no use here"); return self; }
}
#- torch/_tensor.py
import torch
class Tensor(torch._C.TensorBase):
    def __getitem__(self, at): return torch.check(self)
    def __setitem__(self, at, value): torch.check(self)
    def __gt__(self, other): return self
    def __bool__(self): return torch.check(self)
"""


@pytest.mark.parametrize(
    ("code", "carets", "method"),
    [
        ("x[mask] = y[0]", "~^^^^^^", "__setitem__"),
        ("x[mask] = y[0]", "          ~^^^", "__getitem__"),
        ("if x > 0:", "   ^^^^^", "__bool__"),
    ],
)
def test_carets_under_a_target_or_a_test_also_point_at_its_statement(index_of, code, carets, method):
    pasted = traceback(f"{code}\n    {carets}", "RuntimeError: this tensor is of no use here")
    route = index_of(INDEXED).explain(pasted).found.route
    assert route.nodes[route.roots[0]].name == f"Tensor.{method}"


def test_the_tests_around_the_innermost_are_part_of_the_cause(index_of):
    index = index_of("""
#- torch/norm.py
def normalise(x, features, affine):
    if x.size != features or x.empty:
        if affine:
            raise ValueError("these features are not the expected ones")
""")
    summary = index.explain("ValueError: these features are not the expected ones").summary
    assert "fails when (x.size != features or x.empty) and affine" in summary


def test_shapes_in_the_message_are_given_to_the_evaluator(index):
    found = index.explain(traceback("y = torch.pair(a, self.b)", PAIR)).found
    assert (found.call, found.is_sure) == ("torch.pair(f32[2, 3], f32[4])", True)
    assert (found.sites[0].needs, found.sites[0].under[-1]) == ("self.dim() == 1", "other.dim() == 1")


def test_python_is_blamed_only_when_it_is_on_the_stack(index):
    assert not any("raise" in line for line in sites(index, PAIR) + sites(index, traceback("f(a)", PAIR)))
    frame = '  File "/e/site-packages/torch/_refs/__init__.py", line 70, in pair\n    raise RuntimeError(\n'
    assert [line[:5] for line in sites(index, traceback("f(a)", frame + PAIR))] == ["raise"]


def test_the_raise_that_a_traceback_ends_in_needs_no_words_of_its_own(index):
    frame = '  File "/e/torch/_refs/__init__.py", line 70, in told\n    raise RuntimeError(words)\n'
    assert sites(index, traceback("f(a)", frame + TARGET)) == ["raise RuntimeError(words)"]


def test_a_wheel_blames_no_copy_of_a_compiled_check(index, monkeypatch):
    source = index._store.sources[0]
    wheel = source._replace(layout=source.layout._replace(compiled=True))
    monkeypatch.setattr(index._store, "sources", (wheel,))
    answer = index.explain(traceback("y = torch.pair(a, b)", "RuntimeError: no way to pair ? with ?"))
    assert (answer.found.sites, answer.found.operator.qualified) == ((), "aten::pair")
    assert "opwalk source get" in answer.sections[-1].entries[0].text
    with pytest.raises(NotFoundError, match="opwalk source get"):
        index.explain(PAIR)


@pytest.mark.parametrize(
    ("message", "first"),
    [
        ("IndexError: this position is past the end", ["index_ok"]),
        ("RuntimeError: this position is past the end", ["value_ok"]),
        ("RuntimeError: vendor: BAD. The input may need to be packed", ["ok", ""]),
    ],
)
def test_only_a_builtin_exception_rules_sites_out(index, message, first):
    assert needs(index, message) == first


@pytest.mark.parametrize(("name", "shape"), [("k", "batch, heads"), ("v", "n")])
def test_the_argument_that_a_macro_prints_picks_its_use(index, name, shape):
    assert needs(index, f"RuntimeError: {name} must have shape ({shape})") == [f"fits({name})"]


def test_another_layouts_copy_is_counted_though_not_listed(index):
    found = index.explain("RuntimeError: there is nothing here to skim").found
    assert ([site.needs for site in found.sites], found.more_sites, found.is_sure) == (["dense_ok"], 1, False)


def test_a_caller_that_passes_a_word_of_the_message_is_cited(index):
    found = index.explain("RuntimeError: skim_cpu cannot be made to repeat its results").found
    assert [caller.name for caller in found.sites[0].named_by] == ["at::native::skim_cpu"]
    assert found.reach.operators == ("aten::skim",)


@pytest.mark.parametrize(
    "text",
    [
        "layer name: Attn_0",
        "RuntimeError: my own Target was missed by a wide margin on this day",
        traceback('raise RuntimeError(f"Target {t} is out of bounds.")', TARGET),
    ],
)
def test_a_weak_match_or_the_users_own_error_names_no_site(index, text):
    with pytest.raises(NotFoundError):
        index.explain(text)


def test_a_kernels_assertion_comes_before_the_error_that_it_causes(index):
    found = index.explain(f"{traceback('y = x.skim()', ASYNCHRONOUS)}\n{ASSERTION}").found
    assert [site.quote.lines[0] for site in found.sites] == ["CHECK_CLASS(t); // of pick"]
    assert found.sites[0].needs == "t >= 0 && t < classes"
    assert (found.symptom.kind, found.user_frame.line) == (SymptomKind.ASYNCHRONOUS, 5)


def test_a_symptom_blames_nothing_and_says_what_to_run(index):
    answer = index.explain(traceback("y = x.skim()", ASYNCHRONOUS))
    assert (answer.found.sites, answer.found.operator) == ((), None)
    assert answer.summary.startswith("noticed at /w/train.py:5")
    assert "CUDA_LAUNCH_BLOCKING=1" in answer.sections[-1].entries[0].text


def test_the_cause_is_found_among_its_consequences(index):
    log = [
        "UserWarning: no way to pair [1] with [2]",
        traceback("sync()", "RuntimeError: Connection closed by peer"),
        traceback("next(it)", "RuntimeError: Caught RuntimeError in DataLoader worker process 0."),
        "Original " + traceback("y = x.skim()", TARGET),
        traceback("run()", "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "),
    ]
    assert needs(index, "\n".join(log)) == ["top < limit"]


def test_of_chained_exceptions_the_last_is_explained(index):
    chain = f"{PAIR}\n\nDuring handling of the above exception, another exception occurred:\n\n"
    assert needs(index, chain + traceback("y = x.skim()", TARGET)) == ["top < limit"]


def test_a_vendors_status_lands_on_the_call_with_those_arguments(index):
    status = "RuntimeError: CUBLAS_STATUS_INVALID_VALUE when calling `cublasSgemm( h, a, b, CUDA_R_16BF)`"
    (site,) = index.explain(status).found.sites
    assert site.needs.endswith("16BF)") and site.is_reworded and site.library == "cuBLAS"


@pytest.mark.parametrize(
    ("symbol", "mismatches"),
    [
        ("_ZN2at6native5namedESsa", [Mismatch.WANTS_OLD_ABI]),
        (
            "_ZN2at6native5namedENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEa",
            [Mismatch.WANTS_NEW_ABI],
        ),
        ("_ZN2at6native5namedESsi", [Mismatch.RELEASE, Mismatch.WANTS_OLD_ABI]),
        ("_ZN2at6native7countedEl", [Mismatch.NOT_LOADED]),
        ("_ZN2at6native7countedEll", [Mismatch.RELEASE]),
        ("_ZN2at6native4goneEl", [Mismatch.RELEASE]),
        ("_ZN4mine4goneEl", [Mismatch.FOREIGN]),
    ],
)
def test_an_undefined_symbol_has_its_cause(index, symbol, mismatches):
    cause = index.explain(f"ImportError: /e/ext.so: undefined symbol: {symbol}").found.cause
    assert (list(cause.mismatches), bool(cause.here)) == (mismatches, "gone" not in symbol)


def test_a_vendors_kernel_has_its_call_sites_and_a_fused_one_its_operators(index):
    table = "ampere_sgemm_128x64_nn   3.1%\ntriton_poi_fused_pick_skim_2   1.0%\nforward   9.0%"
    vendors, fused, unknown = (meaning for _, meaning in index.explain(table).found.rows)
    assert (vendors.library, vendors.launchers[0][0].name) == ("cuBLAS", "at::native::pick_cuda")
    assert vendors.reach.operators == ("aten::pick",)
    assert ([each.name for each in fused.fused], unknown) == (["aten::pick", "aten::skim"], None)


def test_a_deep_traceback_is_folded(index):
    frames = '  File "/w/net.py", line 2, in again\n    return again(x)\n' * 5000
    found = index.explain(frames + traceback("y = x.skim()", TARGET).partition("\n")[2]).found
    assert found.python_frames[1] == {Hidden.REPEATED: 178, Hidden.SURPLUS: 4821}
    assert (len(found.python_frames), found.is_sure) == (3, True)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b'{"schemaVersion": 1, "traceEvents": [' + b" " * 2000, "opwalk profile"),
        (gzip.compress(b'{"traceEvents": []}', mtime=0), "opwalk profile"),
        ("é".encode() * 501, "at most 1,000"),
    ],
)
def test_a_trace_or_too_much_is_refused_before_any_index_is_opened(cli, monkeypatch, data, complaint):
    monkeypatch.setattr(limits, "PASTE_CHARS", 1000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    outcome = cli("explain", "-", "--src", "/no/such/tree")
    assert outcome.code == 2 and complaint in outcome.err


def test_the_api_has_the_same_limit(index, monkeypatch):
    monkeypatch.setattr(limits, "PASTE_CHARS", 10)
    with pytest.raises(InputError, match="at most 10 "):
        index.explain(TARGET)


def test_json_has_the_diagnosis(cli, root):
    found = cli("explain", traceback("y = x.skim()", TARGET), "--src", root, "--format", "json").json()[
        "diagnosis"
    ]
    assert (found["operator"], found["sure"], found["evidence"]) == ("aten::skim", True, ["route"])
    assert (found["sites"][0]["line"], found["sites"][0]["values"]) == (13, {"top": "7"})
    assert found["user_line"] == {"file": "/w/train.py", "line": 5, "code": "y = x.skim()"}
