"""From an entry of native_functions.yaml to its kernels and its derivative."""

from tiny import check


def chosen(index, operator):
    """Key to kernel and reason."""
    (table,) = index.table(operator)
    return {row.key: (row.kernel and row.kernel.name, row.reason) for row in table.rows}


def keys(index, operator):
    return [edge.key for edge in index._store.out_edges(index.table(operator)[0].operator.id)]


def test_dispatch_keys_split_on_commas_and_name_functions_of_at_native(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: abs(Tensor self) -> Tensor
          a_key_from_a_newer_release: True
          dispatch:
            CPU, MTIA: abs_dense
            SparseMPS: abs_absent
        //- native/Unary.cpp
        namespace other { Tensor abs_dense(const Tensor& self) { return self; } }
        namespace at::native { Tensor abs_dense(const Tensor& self) { return self; } }
        """)
    check(
        index,
        "aten::abs",
        """
        aten::abs native_functions.yaml:1
          dispatch CPU abs_dense Unary.cpp:2
          dispatch MTIA abs_dense Unary.cpp:2
          dispatch SparseMPS abs_absent (unresolved)
        """,
    )


def test_without_dispatch_the_kernel_has_the_default_name(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: square(Tensor self) -> Tensor
        - func: square.into(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
        //- native/Unary.cpp
        namespace at::native {
        Tensor square(const Tensor& self) { return self; }
        Tensor& square_out(const Tensor& self, Tensor& out) { return out; }
        }
        """)
    check(
        index,
        "aten::square",
        """
        aten::square native_functions.yaml:1
          dispatch CompositeImplicitAutograd square Unary.cpp:2
        aten::square.into native_functions.yaml:2
          dispatch CompositeImplicitAutograd square_out Unary.cpp:3
        """,
    )


def test_a_direct_key_comes_before_each_alias_key_in_turn(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: abs(Tensor self) -> Tensor
          dispatch:
            CompositeImplicitAutograd: implicit
            CompositeExplicitAutograd: explicit_
            CompositeExplicitAutogradNonFunctional: non_functional
            CPU: direct
        """)
    rows = chosen(index, "abs")
    assert rows["CPU"] == ("direct", "direct")
    assert rows["CUDA"] == ("non_functional", "alias")
    assert rows["SparseCPU"] == ("explicit_", "alias")


def test_overloads_that_share_a_kernel_name_are_told_apart_by_type(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: softmax.int(Tensor self, int dim) -> Tensor
        - func: softmax.Dimname(Tensor self, Dimname dim) -> Tensor
        //- native/SoftMax.cpp
        namespace at::native {
        Tensor softmax(const Tensor& self, Dimname dim) { return self; }
        Tensor softmax(const Tensor& self, int64_t dim) { return self; }
        }
        """)
    check(
        index,
        "aten::softmax",
        """
        aten::softmax.int native_functions.yaml:1
          dispatch CompositeImplicitAutograd softmax SoftMax.cpp:3
        aten::softmax.Dimname native_functions.yaml:2
          dispatch CompositeImplicitAutograd softmax SoftMax.cpp:2
        """,
    )


def test_a_structured_kernel_runs_meta_then_impl_and_a_delegate_inherits_both(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: mul.Tensor(Tensor self, Tensor other) -> Tensor
          structured_delegate: mul.out
          dispatch:
            SparseCPU: mul_sparse
        - func: mul.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
          structured: True
          dispatch:
            CPU: mul_out
            SparseCPU: mul_out_sparse
        //- native/Binary.cpp
        namespace at::meta { TORCH_META_FUNC2(mul, Tensor)(const Tensor& self, const Tensor& other) {} }
        namespace at::native {
        TORCH_IMPL_FUNC(mul_out)(const Tensor& self, const Tensor& other, const Tensor& out) {}
        Tensor mul_sparse(const Tensor& self, const Tensor& other) { return self; }
        Tensor& mul_out_sparse(const Tensor& self, const Tensor& other, Tensor& out) { return out; }
        }
        """)
    check(
        index,
        "aten::mul",
        """
        aten::mul.Tensor native_functions.yaml:1
          dispatch SparseCPU mul_sparse Binary.cpp:4
          dispatch CPU wrapper_CPU_mul_Tensor native_functions.yaml:1
            call meta::mul_Tensor Binary.cpp:1
            call mul_out Binary.cpp:3
        aten::mul.out native_functions.yaml:5
          dispatch SparseCPU mul_out_sparse Binary.cpp:5
          dispatch CPU wrapper_CPU_mul_out native_functions.yaml:8
            call meta::mul_Tensor Binary.cpp:1
            call mul_out Binary.cpp:3
        """,
    )
    assert chosen(index, "mul.Tensor")["CPU"] == ("mul_out", "delegate")


def test_structured_inherits_gives_this_its_class_and_precomputed_changes_parameters(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: cat(Tensor self, int dim) -> Tensor
          structured_delegate: cat.out
        - func: cat.out(Tensor self, int dim, *, Tensor(a!) out) -> Tensor(a!)
          structured: True
          structured_inherits: TensorIteratorBase
          precomputed:
          - dim -> int dim, bool same_dtype
          dispatch:
            CPU: cat_out
        //- aten/src/ATen/TensorIterator.h
        namespace at { struct TensorIteratorBase { void build(const Tensor& t) {} }; }
        //- native/Shape.cpp
        #include <ATen/TensorIterator.h>
        namespace at::meta { TORCH_PRECOMPUTE_META_FUNC(cat)(const Tensor& t, int64_t d) { build(t); } }
        namespace at::native {
        TORCH_IMPL_FUNC(cat_out)(const Tensor& self, int64_t dim, bool same_dtype, const Tensor& out) {}
        }
        """)
    check(
        index,
        "aten::cat.out",
        """
        aten::cat.out native_functions.yaml:3
          dispatch CPU wrapper_CPU_cat_out native_functions.yaml:9
            call meta::cat Shape.cpp:2
              call TensorIteratorBase::build TensorIterator.h:1
            call cat_out Shape.cpp:4
        """,
    )


def test_a_ufunc_generates_both_kernels_and_the_stub_registration(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: add.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
          structured: True
          ufunc_inner_loop:
            Generic: add (AllAndComplex)
        //- native/ufunc/add.h
        namespace at::native::ufunc { template <typename T> T add(T self, T other) { return self + other; } }
        """)
    check(
        index,
        "add_stub",
        """
        add_stub native_functions.yaml:4
          dispatch CPU add_kernel native_functions.yaml:4
            call (inferred) add add.h:1
          dispatch CUDA add_kernel native_functions.yaml:4
            call (inferred) add add.h:1
        """,
    )
    assert chosen(index, "add.out")["CPU"] == ("ufunc_add_CPU", "direct")


def test_autogen_and_view_copy_kernels_lead_to_the_operator_they_come_from(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: view(Tensor(a) self) -> Tensor(a)
          manual_kernel_registration: True
        - func: view_copy(Tensor self) -> Tensor
          dispatch:
            CompositeExplicitAutogradNonFunctional: view_copy
          tags: view_copy
          autogen: view_copy.out
        """)
    check(
        index,
        "aten::view_copy.out",
        """
        aten::view_copy.out native_functions.yaml:7
          dispatch CompositeExplicitAutograd view_copy_out native_functions.yaml:7
            call aten::view_copy native_functions.yaml:3
              dispatch CompositeExplicitAutogradNonFunctional view_copy native_functions.yaml:5
                call aten::view native_functions.yaml:1
        """,
    )


def test_autogen_makes_nothing_for_a_composite_unless_it_is_core(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: prelu(Tensor self) -> Tensor
          autogen: prelu.out
        - func: upsample(Tensor self) -> Tensor
          autogen: upsample.out
          tags: core
        """)
    operators = [node.name for node in index._store.nodes("operator")]
    assert operators == ["aten::prelu", "aten::upsample", "aten::upsample.out"]


def test_plumbing_kernels_are_generated_from_the_schemas_shape(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: composite_(Tensor(a!) self) -> Tensor(a!)
        - func: plain(Tensor self) -> Tensor
          dispatch: {CPU: kernel}
        - func: mutate_(Tensor(a!) self) -> Tensor(a!)
          dispatch: {CPU: kernel}
        - func: view(Tensor(a) self) -> Tensor(a)
          dispatch: {CPU: kernel}
        - func: ones(int n, *, ScalarType? dtype, Layout? layout, Device? device, bool? pin_memory) -> Tensor
          dispatch: {CPU: kernel}
        - func: ones_like(Tensor self, *, ScalarType? dtype, Layout? layout, Device? device, bool? pin_memory)
            -> Tensor
          dispatch: {CPU: kernel}
        - func: by_hand(Tensor self) -> Tensor
          dispatch: {CPU: kernel}
        //- torch/csrc/autograd/VariableTypeManual.cpp
        static Tensor by_hand_autograd(const Tensor& self) { return self; }
        TORCH_LIBRARY_IMPL(aten, Autograd, m) {
          m.impl("by_hand", torch::dispatch(DispatchKey::Autograd, TORCH_FN(by_hand_autograd)));
        }
        """)
    assert keys(index, "composite_") == ["CompositeImplicitAutograd"]
    assert keys(index, "plain") == keys(index, "ones_like") == keys(index, "by_hand") == ["CPU", "Autograd"]
    assert keys(index, "view") == ["CPU", "Autograd", "ADInplaceOrView"]
    assert keys(index, "mutate_") == ["CPU", "Meta", "Autograd", "ADInplaceOrView"]
    assert keys(index, "ones") == ["CPU", "Autograd", "BackendSelect"]
    assert chosen(index, "by_hand")["Autograd"] == ("by_hand_autograd", "direct")


def test_a_kernel_made_by_macros_is_located_at_their_use(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: ceil(Tensor self) -> Tensor
          dispatch:
            SparseCPU: ceil_sparse
        //- native/Sparse.cpp
        namespace at::native {
        static Tensor coalesced(const Tensor& self) { return self; }
        #define DEFINE_ONE(name) Tensor name(const Tensor& self) { return coalesced(self); }
        #define DEFINE_SPARSE(op) \\
          DEFINE_ONE(op##_sparse)
        DEFINE_SPARSE(ceil)
        }
        """)
    check(
        index,
        "aten::ceil",
        """
        aten::ceil native_functions.yaml:1
          dispatch SparseCPU ceil_sparse Sparse.cpp:6
            call coalesced Sparse.cpp:2
        """,
    )


def test_a_macro_may_be_passed_to_a_headers_macro(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: _cast_Half(Tensor self) -> Tensor
        //- c10/core/ScalarType.h
        #define AT_FORALL_TYPES(_) _(float, Float) _(at::Half, Half)
        //- native/Factories.cpp
        #include <c10/core/ScalarType.h>
        namespace at::native {
        #define DEFINE_CAST(type, name) Tensor _cast_##name(const Tensor& self) { return self; }
        AT_FORALL_TYPES(DEFINE_CAST)
        }
        """)
    check(
        index,
        "aten::_cast_Half",
        """
        aten::_cast_Half native_functions.yaml:1
          dispatch CompositeImplicitAutograd _cast_Half Factories.cpp:4
        """,
    )


def test_both_builds_of_a_kernel_are_kept_and_the_one_that_throws_comes_last(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: conv(Tensor self) -> Tensor
          dispatch:
            CUDA: conv
        //- native/cudnn/A_Placeholders.cpp
        #if !AT_CUDNN_ENABLED()
        namespace at::native { Tensor conv(const Tensor& self) { TORCH_CHECK(false, "not compiled"); } }
        #endif
        //- native/cudnn/Conv.cpp
        #if AT_CUDNN_ENABLED()
        namespace at::native { Tensor conv(const Tensor& self) { return self; } }
        #endif
        """)
    conditions = [row.kernel.condition for row in index.table("conv")[0].rows if row.key == "CUDA"]
    assert conditions == ["AT_CUDNN_ENABLED()", "!AT_CUDNN_ENABLED()"]


def test_a_formula_calls_operators_and_hand_written_helpers_for_each_key(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: mm(Tensor self, Tensor mat2) -> Tensor
          variants: function, method
          manual_kernel_registration: True
        #- tools/autograd/derivatives.yaml
        - name: mm(Tensor self, Tensor mat2) -> Tensor
          dispatch:
            Default:
              self: grad.mm(mat2)
            AutogradNestedTensor:
              self: nested_backward(grad)
        //- torch/csrc/autograd/FunctionsManual.h
        namespace torch::autograd::generated::details { Tensor nested_backward(const Tensor& grad); }
        //- torch/csrc/autograd/FunctionsManual.cpp
        namespace torch::autograd::generated::details {
        Tensor nested_backward(const Tensor& grad) { return grad; }
        }
        """)
    check(
        index,
        "aten::mm",
        """
        aten::mm native_functions.yaml:1
          backward MmBackward0 derivatives.yaml:1
            call aten::mm native_functions.yaml:1
          backward AutogradNestedTensor MmBackwardAutogradNestedTensor0 derivatives.yaml:1
            call nested_backward FunctionsManual.cpp:2
        """,
    )
