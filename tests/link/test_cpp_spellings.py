"""The ways in which C++ names an operator."""

import pytest

from tiny import check

SCHEMA = """
        #- native/native_functions.yaml
        - func: neg(Tensor self) -> Tensor
          variants: function, method
          dispatch:
            CPU: neg
        - func: neg.to(Tensor self, *, Tensor(a!) result) -> Tensor(a!)
        - func: view_as.Other_size(Tensor self, SymInt[] size) -> Tensor
        - func: size(Tensor self) -> int
          variants: method
        //- native/Unary.cpp
        namespace at::native { Tensor neg(const Tensor& self) { return self; } }"""
OPERATOR, KERNEL = "aten::neg native_functions.yaml:1", "neg Unary.cpp:1"
OUT, VIEW = "aten::neg.to native_functions.yaml:5", "aten::view_as.Other_size native_functions.yaml:6"


@pytest.mark.parametrize(
    ("statement", "edge"),
    [
        ("at::neg(t);", f"call {OPERATOR}"),
        ("t.neg();", f"call {OPERATOR}"),
        ("t.size(); list.size();", "call aten::size native_functions.yaml:7"),
        ("at::native::neg(t);", f"call {KERNEL}"),
        ("at::cpu::neg(t);", f"call {KERNEL}"),
        ("at::_ops::view_as_Other_size::call(t, {1});", f"call {VIEW}"),
        ("at::redispatch::neg(keys, t);", f"call {OPERATOR}"),
        ("auto f = ATEN_FN(neg);", f"reference {OPERATOR}"),
        ("auto f = ATEN_FN2(view_as, Other_size);", f"reference {VIEW}"),
        ("at::neg_out(t, t);", f"call {OUT}"),
        ("at::neg_outf(t, t);", f"call {OUT}"),
        ("at::view_as_symint(t, {1});", f"call {VIEW}"),
        ("at::symint::view_as<int64_t>(t, {1});", f"call {VIEW}"),
    ],
)
def test_a_spelling_leads_to_the_operator_or_straight_to_its_kernel(index_of, statement, edge):
    index = index_of(f"""{SCHEMA}
        //- native/User.cpp
        #include <ATen/NativeFunctions.h>
        namespace at::native {{
        void user(Tensor& t, std::vector<int> list, DispatchKeySet keys) {{ {statement} }}
        }}
        """)
    check(index, "user", f"user User.cpp:3\n  {edge}", hops=1)


def test_an_unqualified_call_in_at_native_finds_the_native_function(index_of):
    index = index_of(f"""{SCHEMA}
        namespace at::native {{ void user(const Tensor& t) {{ neg(t); }} }}
        """)
    check(index, "user", f"user Unary.cpp:2\n  call {KERNEL}")


def test_at_cuda_holds_ordinary_utilities_too(index_of):
    index = index_of("""
        //- aten/src/ATen/cuda/Context.h
        namespace at::cuda { inline int warp_size() { return 32; } }
        //- native/cuda/User.cu
        #include <ATen/cuda/Context.h>
        void user() { at::cuda::warp_size(); }
        """)
    check(
        index,
        "user",
        """
        user User.cu:2
          call warp_size Context.h:1
        """,
    )


def test_a_manual_cpp_binding_is_the_hand_written_body(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: contiguous(Tensor self) -> Tensor
          variants: method
          manual_cpp_binding: True
        //- aten/src/ATen/core/TensorBase.h
        namespace at {
        class Tensor {
          Tensor contiguous() const { return *this; }
        };
        }
        //- native/User.cpp
        #include <ATen/core/TensorBase.h>
        void user(const at::Tensor& t) { t.contiguous(); }
        """)
    check(
        index,
        "user",
        """
        user User.cpp:2
          call Tensor::contiguous TensorBase.h:3
        """,
    )


def test_a_handle_found_by_name_dispatches(index_of):
    index = index_of(f"""{SCHEMA}
        //- native/User.cpp
        void user(at::Tensor t) {{
          static auto op = c10::Dispatcher::singleton().findSchemaOrThrow("aten::neg", "to").typed<Fn>();
          op.call(t, t);
        }}
        """)
    check(
        index,
        "user",
        hops=1,
        expected=f"""
        user User.cpp:1
          call c10::Dispatcher::singleton (unresolved)
          call {OUT}
        """,
    )
