"""Operators that Python defines or implements."""

from tiny import check


def test_a_library_object_supplies_namespace_and_key(index_of):
    index = index_of("""
        #- torch/user.py
        from torch.library import Library, impl
        NAMESPACE = "mine"
        schemas = Library(NAMESPACE, "DEF")
        on_cpu = Library("mine", "IMPL", "CPU")
        schemas.define("twice(Tensor x) -> Tensor")
        def twice_cpu(x): pass
        on_cpu.impl("twice", twice_cpu)
        @impl(schemas, "twice", "CUDA")
        def twice_cuda(x): pass
        def twice_mps(x): pass
        schemas.impl(f"{NAMESPACE}::twice", fn=twice_mps, dispatch_key="MPS")
        """)
    check(
        index,
        "mine::twice",
        """
        mine::twice user.py:5
          dispatch CPU torch.user.twice_cpu user.py:6
          dispatch CUDA torch.user.twice_cuda user.py:9
          dispatch MPS torch.user.twice_mps user.py:10
        """,
    )


def test_a_function_may_hold_the_library_and_the_kernels(index_of):
    index = index_of("""
        #- torch/user.py
        import torch
        def work(x): pass
        def register():
            lib = torch.library.Library("mine", "DEF")
            lib.define("twice(Tensor x) -> Tensor")
            @torch.library.impl(lib, "twice", "CPU")
            def twice(x):
                return work(x)
        """)
    check(
        index,
        "mine::twice",
        """
        mine::twice user.py:5
          dispatch CPU torch.user.twice user.py:7
            call torch.user.work user.py:2
        """,
    )


def test_calling_a_custom_op_enters_the_dispatcher(index_of):
    index = index_of("""
        #- torch/user.py
        import torch
        @torch.library.custom_op("mine::twice", mutates_args=(), device_types=("cpu", "mps"))
        def twice(x): pass
        @twice.register_kernel("cuda")
        def _(x): pass
        @twice.register_fake
        def _(x): pass
        def backward(ctx, grad): pass
        twice.register_autograd(backward, setup_context=None)
        def model(x):
            return twice(x)
        """)
    check(
        index,
        "torch.user.model",
        """
        torch.user.model user.py:10
          call mine::twice user.py:2
            dispatch CPU torch.user.twice user.py:3
            dispatch MPS torch.user.twice user.py:3
            dispatch CUDA torch.user._ user.py:5
            dispatch Fake torch.user._ user.py:7
            backward torch.user.backward user.py:8
            dispatch Autograd torch.user.backward user.py:8
        """,
    )


def test_the_functions_of_torch_library_name_their_operator(index_of):
    index = index_of("""
        #- torch/user.py
        import torch
        torch.library.define("mine::twice", "(Tensor x) -> Tensor")
        @torch.library.impl("mine::twice", "cpu")
        def on_cpu(x): pass
        @torch.library.register_fake("mine::twice")
        def fake(x): pass
        @torch.library.triton_op("mine::thrice", mutates_args={})
        def thrice(x): pass
        """)
    check(
        index,
        "mine::twice",
        """
        mine::twice user.py:2
          dispatch CPU torch.user.on_cpu user.py:4
          dispatch Fake torch.user.fake user.py:6
        """,
    )
    check(
        index,
        "mine::thrice",
        """
        mine::thrice user.py:7
          dispatch CompositeExplicitAutograd torch.user.thrice user.py:8
        """,
    )


def test_decompositions_metas_and_lowerings_stay_off_the_eager_route(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: relu(Tensor self) -> Tensor
          dispatch:
            CPU: relu_cpu
        - func: gelu(Tensor self) -> Tensor
        //- native/Activation.cpp
        namespace at::native { Tensor relu_cpu(const Tensor& self) { return self; } }
        #- torch/compiler.py
        import torch
        aten = torch.ops.aten
        @register_decomposition([aten.gelu, aten.relu.default])
        def decomposed(x): pass
        @register_meta(aten.relu)
        def meta(x): pass
        def lowered(x): pass
        register_lowering(aten.relu, broadcast=True)(lowered)
        """)
    check(
        index,
        "aten::relu",
        """
        aten::relu native_functions.yaml:1
          dispatch CPU relu_cpu Activation.cpp:1
          dispatch Decomposition torch.compiler.decomposed compiler.py:4
          dispatch Fake torch.compiler.meta compiler.py:6
          dispatch Lowering torch.compiler.lowered compiler.py:7
        """,
    )
    assert [node.name for node in index.trace("aten::relu").nodes.values()] == ["aten::relu", "relu_cpu"]


def test_an_override_is_filed_apart_from_the_kernel_it_may_replace(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: norm(Tensor self) -> Tensor
          manual_kernel_registration: True
        #- torch/fast.py
        def applies(x): pass
        def fast_norm(x): pass
        def register():
            utils.register_op_override("aten", "norm", "CUDA", cond=applies, impl=fast_norm)
        """)
    check(
        index,
        "aten::norm",
        """
        aten::norm native_functions.yaml:1
          dispatch Override torch.fast.fast_norm fast.py:2
        """,
    )
