import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opwalk import InputError, NotFoundError, OpwalkError
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Place
from opwalk.features.explain.reading import explain
from opwalk.features.explain.rules import Context, ExplainRules
from opwalk.features.explain.sentences import worded

SHAPES = "RuntimeError: cannot blend shapes [2, 3] and [4] along dimension 0"
KERNEL = "void at::native::elementwise_kernel<4, "
POSITIONS = "The number is a position in the parser's signature, counting from 0"


def section(explanation, title):
    """Its entries as (text, note, FILE:LINE), without quoted source."""
    (found,) = [section for section in explanation.sections if section.title == title]
    return [
        (entry.text, entry.note, entry.place and f"{entry.place.file}:{entry.place.line}")
        for entry in found.entries
        if not entry.is_source
    ]


def titles(explanation):
    return [section.title for section in explanation.sections]


def reached(explanation):
    return " ".join(text for text, _, _ in section(explanation, "Reached from"))


def test_the_public_types(index, at):
    found = index.explain(SHAPES)
    raised = found.sections[0]
    entry = raised.entries[0]
    assert [type(each) for each in (found, raised, entry, entry.place)] == [
        Explanation,
        Section,
        Entry,
        Place,
    ]
    assert found.kind is ExplanationKind.ERROR and found.kind == "error"
    assert f"{entry.place.file}:{entry.place.line}" == at("TORCH_CHECK(self.dim() == other")
    assert raised.entries[1].is_source and entry.node.name == "blend"


def test_the_default_rules_need_no_framework(index, at):
    def plainly(text):
        return worded(explain(Context(index._store, ExplainRules()), text))

    found = plainly(SHAPES)
    assert section(found, "Raised at")[0][2] == at("TORCH_CHECK(self.dim() == other")
    assert "Methods" in titles(plainly("at::Tensor"))
    assert POSITIONS not in titles(plainly(at("r.device(2)")))


def test_a_line_has_its_function_its_calls_and_a_route(index, at):
    found = index.explain(at("blend_stub(self.device()"))
    assert section(found, "Line") == [("at::native::blend", "encloses it", at("Tensor blend(const"))]
    assert ("at::native::blend_stub", "stub", at("DEFINE_DISPATCH")) in section(found, "Calls on this line")
    assert "torch.blend" in reached(found)


@pytest.mark.parametrize(
    "spelling",
    [
        "Blend.cpp:16",
        "../aten/src/ATen/native/Blend.cpp:16:3: error: no",
        "/ci/aten/src/ATen/native/Blend.cpp#L16",
        "`native/Blend.cpp:16`",
        "blend_stub(self.device().type(), self);",
    ],
)
def test_a_line_may_be_cited_as_tools_print_it_or_pasted(index, at, spelling):
    assert index.explain(spelling) == index.explain(at("blend_stub(self.device()"))


def test_a_position_is_looked_up_in_the_signature_that_matched_in_the_callers_file(index, at):
    assert section(index.explain(at("r.device(2)")), POSITIONS) == [
        ("THPVariable_make", "signature 0", at("make(PyObject* data")),
        ("r.device(2)", "position 2: Device? device=None", at("r.device(2)")),
    ]


@pytest.mark.parametrize("line", ["device_or(0, r", "args.device("])
def test_a_helper_passes_a_position_on_and_its_other_numbers_are_not_positions(index, at, line):
    assert section(index.explain(at(line)), POSITIONS) == [
        ("THPVariable_make", "signature 1", at("make(IntArrayRef")),
        (
            "device_or(0, r, ARG_DEVICE)",
            "position 1, passed on by device_or: Device where=None",
            at("device_or(0, r"),
        ),
    ]


@pytest.mark.parametrize(
    ("line", "constructor"),
    [
        ("  return make_base();", "Tensor(TensorBase&& temporary)"),
        ("Tensor copy(kept)", "explicit Tensor(const TensorBase& kept)"),
    ],
)
def test_a_conversion_shows_the_constructor_that_allows_it(index, at, line, constructor):
    text, _, place = section(index.explain(at(line)), "Converting constructor")[-1]
    assert (text, place) == (constructor, at(constructor))


@pytest.mark.parametrize("line", ["TensorBase kept = make", "Tensor same ="])
def test_no_conversion_is_claimed_between_equal_types(index, at, line):
    assert "Converting constructor" not in titles(index.explain(at(line)))


@pytest.mark.parametrize("name", ["Tensor", "at::Tensor", "torch::Tensor", "Variable", "const Tensor&"])
def test_a_type_has_its_base_members_and_ownership(index, at, name):
    found = index.explain(name)
    assert section(found, "Declaration")[-2:] == [
        ("at::Tensor", "class", at("class Tensor : public")),
        ("at::TensorBase", "base class", at("class TensorBase")),
    ]
    methods = [text for text, _, _ in section(found, "Methods")]
    assert methods[:4] == ["2 hand-written in Tensor", "cpu, operator=", "1 generated", "blend"]
    assert [note for _, note, _ in section(found, "Copy and move")][:3] == [
        "defaulted",
        "defaulted",
        "written",
    ]
    assert [text.partition(": ")[0] for text, _, _ in section(found, "Ownership")] == [
        "TensorBase::impl_",
        "TensorImpl::storage_",
        "Storage::storage_impl_",
        "StorageImpl::data_ptr_",
        "a copy shares the TensorImpl",
        "a move steals impl_",
    ]
    assert section(found, "Different types of the same name") == [
        ("caffe2::Tensor", "class, cannot be copied", at("class Tensor {"))
    ]


def test_types_of_one_name_stay_apart(index, at):
    found = index.explain("caffe2::Tensor")
    assert section(found, "Declaration") == [("caffe2::Tensor", "class", at("class Tensor {"))]
    assert section(found, "Copy and move")[0][1:] == ("deleted", at("other) = delete"))
    ownership = [text for text, _, _ in section(found, "Ownership")]
    assert "it cannot be copied: the copy constructor is deleted" in ownership
    assert not any("a copy shares" in text for text in ownership)


def test_a_base_names_what_derives_from_it(index, at):
    assert section(index.explain("TensorBase"), "Declaration")[1:] == [
        ("at::Tensor", "derives from it", at("class Tensor : public"))
    ]


def test_a_base_that_cannot_be_copied_is_the_reason_given(index, at):
    copy = section(index.explain("SparseImpl"), "Copy and move")[0]
    assert copy[1:] == ("deleted, as TensorImpl's is", at("TensorImpl(const TensorImpl&)"))


@pytest.mark.parametrize(
    ("message", "line", "name"),
    [
        (SHAPES, "TORCH_CHECK(self.dim() == other", "torch.blend"),
        (
            "\x1b[31mRuntimeError\x1b[0m: cannot blend shapes [2] and\r\n [4] along dimension 1\r\n",
            "TORCH_CHECK(self.dim() == other",
            "torch.blend",
        ),
        ("cannot blend shapes", "TORCH_CHECK(self.dim() == other", "torch.blend"),
        ("a rank of 12 is more than this kernel can take", "  CHECK_RANK(self)", "torch.fold"),
        ("RuntimeError: the grid has 3 axes, but warp needs 4", "throw std::runtime_error", "torch.warp"),
        ("ValueError: the mixing rate has to be below one, but got 7", "raise ValueError(", "F.mix"),
        (
            'RuntimeError: self.dim() >= 0 INTERNAL ASSERT FAILED at "../native/Blend.cpp":99',
            "TORCH_INTERNAL_ASSERT",
            "torch.blend",
        ),
    ],
)
def test_a_message_is_found_though_values_are_filled_in(index, at, message, line, name):
    found = index.explain(message)
    assert section(found, "Raised at")[0][2] == at(line)
    assert found.found.is_sure
    assert name in reached(found)


def test_another_versions_wording_is_not_passed_off_as_the_same(index, at):
    found = index.explain("RuntimeError: a rank of 12 is more than these kernels can take")
    assert section(found, "Closest wording in this tree")[1] == (
        "CHECK_RANK",
        "writes the message",
        at("TORCH_CHECK(t.dim() < 9"),
    )


@pytest.mark.parametrize(
    ("operator", "summary"),
    [
        ("fold", "aten::fold has no kernel for CUDA; it has one for CPU"),
        ("blend", "in this tree aten::blend has a kernel for CUDA: the build that raised lacks it"),
    ],
)
def test_a_missing_backend_shows_the_table(index, operator, summary):
    found = index.explain(f"Could not run 'aten::{operator}' with arguments from the 'CUDA' backend.")
    assert found.summary == summary
    assert {"CPU", "CUDA"} <= {row.key for row in found.sections[0].table.rows}


def test_a_missing_dtype_shows_the_macro_and_what_it_allows(index, at):
    found = index.explain("RuntimeError: \"blend_cpu\" not implemented for 'Long'")
    assert section(found, "Dtype switch") == [
        ("at::native::blend_kernel", "", at('"blend_cpu"')),
        ("AT_DISPATCH_FLOATING_TYPES_AND", "", at("#define AT_DISPATCH_FLOATING_TYPES_AND")),
        ("allows Half, Float, Double", "", None),
    ]
    assert "another version" in index.explain("\"blend_cpu\" not implemented for 'Half'").summary


ARM = "#if defined(__aarch64__)"


@pytest.mark.parametrize(
    ("name", "allowed"),
    [
        ("either", {"Bool, Float, Double": "", "Half, Float, Double": ARM}),
        ("arm", {"Half, Float, Double": ARM}),
        ("again", {"Short": ""}),
        ("within", {"Float": "", "BFloat16, Float": "#if defined(USE_ROCM)"}),
        ("kept", {"Byte": ""}),
        ("twist_pasted", {"Char": ""}),
    ],
)
def test_a_dtype_that_only_some_builds_allow_has_its_condition(index, name, allowed):
    entries = section(index.explain(f"\"{name}\" not implemented for 'Long'"), "Dtype switch")
    assert {
        text.removeprefix("allows "): note for text, note, place in entries if "allows" in text
    } == allowed


def test_a_dtype_that_another_build_allows_is_said_to_need_that_build(index):
    found = index.explain("\"either\" not implemented for 'Half'")
    assert found.summary.startswith(f'the dtype switch "either" has a case for Half only {ARM}')


def test_a_missing_derivative_shows_the_entry_or_its_absence(index, at):
    refused = index.explain("NotImplementedError: the derivative for 'warp: grid' is not implemented.")
    assert section(refused, "Derivative") == [("WarpBackward0", "", at("- name: warp"))]
    absent = index.explain("RuntimeError: derivative for aten::fold is not implemented")
    assert section(absent, "Derivative") == [
        ("aten::fold", "has no entry in tools/autograd/derivatives.yaml", at("- func: fold"))
    ]


@pytest.mark.parametrize(
    "symbol",
    [
        "_ZN2at6native18elementwise_kernelILi4ENS0_12BlendFunctorIfEEEEvT0_",
        f"{KERNEL}at::native::BlendFunctor<float> >(at::native::BlendFunctor<float>)",
        f"{KERNEL}at::native::(anonymous namespace)::BlendFunctor<float>, std::ar...   3.1%  12us",
        KERNEL + "at::native::blend_kernel_cuda(at::Tensor const&)::{lambda(float)#1}>(int)",
    ],
)
def test_a_kernel_name_leads_through_its_functor_to_the_operator(index, at, symbol):
    found = index.explain(symbol)
    assert section(found, "Does the work")[-1][::2] == (
        "at::native::blend_kernel_cuda",
        at("void blend_kernel_cuda"),
    )
    assert section(found, "Shared kernel")[0][2] == at("__global__")
    assert "operators: aten::blend" in reached(found)


@pytest.mark.parametrize(
    "text", ["grad_fn=<BlendBackward0>", "BlendBackward", "tensor([1.],\n grad_fn=<BlendBackward0>)"]
)
def test_a_grad_fn_has_its_formula(index, at, text):
    found = index.explain(text)
    assert section(found, "Formula") == [("BlendBackward0", "", at("- name: blend"))]
    assert section(found, "It calls")[0][2] == at("{ return grad; }")


def test_a_hand_written_grad_fn_has_its_maker(index, at):
    assert section(index.explain("grad_fn=<CopySlices>"), "Recorded by")[0][2] == at("void rebase")


@pytest.mark.parametrize(
    "frame",
    [
        "frame #{0}: {1} + 0x57 (0x7f2d in /x/libtorch.so)",
        "#{0} {1} from /x/libtorch.so:4224",
        "#{0}  0x00007f in {1} () from /x/libtorch.so",
    ],
)
def test_a_backtrace_is_located_with_plumbing_folded(index, at, frame):
    symbols = [
        "c10::detail::torchCheckFail(char const*)",
        "at::native::blend(at::Tensor const&, at::Tensor const&)",
        "c10::impl::wrap_kernel_functor_unboxed_<int>::call(int)",
        "at::_ops::blend::redispatch(c10::DispatchKeySet)",
        "at::_ops::blend::call(at::Tensor const&)",
        "mine::train()",
    ]
    found = index.explain("\n".join([SHAPES, *(frame.format(*numbered) for numbered in enumerate(symbols))]))
    assert section(found, "C++ frames") == [
        ("… 1 plumbing", "", None),
        ("#1 at::native::blend", "", at("Tensor blend(const")),
        ("… 1 plumbing", "", None),
        ("#3 aten::blend", "", at("- func: blend")),
        ("… 1 plumbing", "", None),
        ("#5 mine::train", "not in this tree", None),
    ]
    assert section(found, "Raised at")[0][2] == at("TORCH_CHECK(self.dim() == other")


def test_a_python_traceback_is_located(index, at):
    found = index.explain(
        'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n    mix(x)\n'
        f'  File "/env/site-packages/torch/nn/functional.py", line 90, in mix\n'
        f"    return torch.blend(input, input)\n{SHAPES}",
    )
    assert [place for _, _, place in section(found, "Python frames")] == [None, at("return torch.blend")]
    assert section(found, "Raised at")[0][0] == "at::native::blend"


def test_what_matches_nothing_says_so_with_the_nearest_names(index):
    with pytest.raises(NotFoundError, match="nothing in this tree matches 'blend_kernle_cuda'") as caught:
        index.explain("blend_kernle_cuda")
    assert caught.value.suggestions[0] == "at::native::blend_kernel_cuda"
    with pytest.raises(NotFoundError):
        index.explain("RuntimeError: my own program cannot blend the paint today")
    with pytest.raises(NotFoundError, match="no line 9999"):
        index.explain("Blend.cpp:9999")
    with pytest.raises(InputError, match="empty"):
        index.explain(" \n")


def test_every_line_of_the_tree_has_an_answer_whose_citations_exist(index, root):
    lengths = {path: len((root / path).read_text().splitlines()) for _, path in index._store.files()}
    for path, length in lengths.items():
        for line in range(1, length + 1):
            places = [e.place for s in index.explain(f"{path}:{line}").sections for e in s.entries if e.place]
            assert all(1 <= place.line <= lengths[place.file] for place in places)


SCRAPS = [
    "at::native::",
    "blend",
    "_ZN2at",
    "<",
    ">",
    "(",
    ")",
    '"',
    "'",
    "\n",
    " ",
    "#1 ",
    "Blend.cpp",
    ":",
    "7",
    "\\",
    "\ud800",
    "\0",
]
SCRAPS += [
    "RuntimeError: ",
    " not implemented for 'Long'",
    "grad_fn=<",
    "derivative for ",
    " is not implemented",
    "...",
    "²",
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(SCRAPS), max_size=8).map("".join))
def test_any_text_gets_an_answer_or_a_clear_error(index, text):
    try:
        assert index.explain(text).sections
    except OpwalkError as error:
        assert str(error)


@pytest.mark.parametrize("unit", ["iVBO/w0+", ".", ":", "(", "(*", " ", "`", "1", "a:1: "])
def test_a_very_long_line_does_not_hide_the_error_or_stall(index, at, unit):
    """A pattern that is quadratic takes minutes on each of these."""
    long = unit * (200_000 // len(unit))
    found = index.explain(f"{long}\n{SHAPES}\n#0 at::native::blend(int)\n#1 mine::f{long}x")
    assert section(found, "Raised at")[0][2] == at("TORCH_CHECK(self.dim() == other")
    for text in (f"{long}qq", f"_ZN2qq{long}q"):
        with pytest.raises(NotFoundError):
            index.explain(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_reads_standard_input(cli, root, at, monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{SHAPES}\r\n".encode(encoding))))
    piped = cli("explain", "-", "--src", root)
    assert piped == cli("explain", SHAPES, "--src", root)
    assert f"raised at {at('TORCH_CHECK(self.dim() == other')}" in piped.out


def test_json_holds_the_same_sections(cli, root):
    document = cli("explain", SHAPES, "--src", root, "--format", "json").json()
    raised, reach = document["sections"]
    assert (document["format"], document["kind"], raised["title"]) == (1, "error", "Raised at")
    assert raised["entries"][0]["node"]["qualified"] == "at::native::blend"
    assert "aten::blend" in [node["qualified"] for node in reach["graph"]["nodes"]]


def test_pasted_text_stays_text(cli, root):
    outcome = cli("explain", "#0 at::native::blend(int)\n#1 mine::\x1b]0;x\x07f()\n", "--src", root)
    assert outcome.code == 0 and "\x1b" not in outcome.out
    assert cli("explain", "qqqq", "--src", root).code == 1
