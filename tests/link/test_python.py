"""How Python names reach other Python names and operators."""

from tiny import check

SCHEMA = """
        #- native/native_functions.yaml
        - func: relu(Tensor self) -> Tensor
          variants: function, method
        - func: pow.Tensor(Tensor self, Tensor exponent) -> Tensor
          variants: function, method
        - func: pow.Scalar(Tensor self, Scalar exponent) -> Tensor
          variants: function, method
        - func: gelu(Tensor self) -> Tensor
          python_module: nn
        - func: linalg_det(Tensor A) -> Tensor
          python_module: linalg"""


def test_a_function_variant_is_in_torch_without_a_def(index_of):
    index = index_of(f"""{SCHEMA}
        #- torch/user.py
        import torch
        def f(x):
            torch.relu(x)
            torch.gelu(x)  # its python_module keeps it out of torch
        """)
    check(
        index,
        "torch.user.f",
        hops=1,
        expected="""
        torch.user.f user.py:2
          call torch.relu native_functions.yaml:1
        """,
    )


def test_a_def_shadows_the_generated_name_and_vf_skips_the_shadow(index_of):
    index = index_of(f"""{SCHEMA}
        #- torch/__init__.py
        from torch import _VF
        from .functional import *
        #- torch/_VF.py
        #- torch/functional.py
        from torch import _VF
        __all__ = ["relu"]
        def relu(x):
            return _VF.relu(x)
        """)
    check(
        index,
        "torch.relu",
        hops=3,
        expected="""
        torch.relu functional.py:3
          call _VF.relu native_functions.yaml:1
            bind THPVariable_relu native_functions.yaml:1
              call aten::relu native_functions.yaml:1
        """,
    )


def test_python_module_picks_the_table_and_add_docstr_renames(index_of):
    index = index_of(f"""{SCHEMA}
        #- torch/linalg/__init__.py
        from torch._C import _add_docstr, _linalg
        det = _add_docstr(_linalg.linalg_det, "The determinant.")
        _add_docstr(_linalg.linalg_det, "A bare statement only documents.")
        """)
    check(
        index,
        "torch.linalg.det",
        hops=3,
        expected="""
        torch.linalg.det __init__.py:2
          alias torch._C._linalg.linalg_det native_functions.yaml:9
            bind THPVariable_linalg_det native_functions.yaml:9
              call aten::linalg_det native_functions.yaml:9
        """,
    )


def test_boolean_dispatch_leads_to_both_arms(index_of):
    index = index_of("""
        #- torch/nn/functional.py
        def _pool(x): pass
        def _pool_with_indices(x): pass
        pool = boolean_dispatch(arg_name="indices", if_true=_pool_with_indices, if_false=_pool)
        #- torch/nn/__init__.py
        """)
    check(
        index,
        "F.pool",
        """
        F.pool functional.py:3
          alias F._pool functional.py:1
          alias F._pool_with_indices functional.py:2
        """,
    )


def test_calling_a_module_runs_the_forward_it_inherits(index_of):
    index = index_of("""
        #- torch/nn/__init__.py
        class Norm:
            def forward(self, x): pass
        class BatchNorm(Norm):
            pass
        class Block:
            def __init__(self):
                self.norm = BatchNorm()
            def forward(self, x):
                return self.norm(x)
        """)
    check(
        index,
        "nn.Block",
        """
        nn.Block __init__.py:5
          alias nn.Block.forward __init__.py:8
            call nn.Norm.forward __init__.py:2
        """,
    )


def test_a_class_body_overrides_the_c_base(index_of):
    index = index_of(f"""{SCHEMA}
        #- torch/_tensor.py
        import torch._C as _C
        class Tensor(_C._TensorBase):
            __pow__ = wrap_type_error(_C._TensorBase.pow)
            @wrap_type_error
            def relu(self):
                return super().relu() ** 2
        """)
    check(
        index,
        "Tensor.relu",
        hops=2,
        expected="""
        Tensor.relu _tensor.py:5
          call TensorBase.relu native_functions.yaml:1
            bind THPVariable_relu native_functions.yaml:1
          call Tensor.__pow__ _tensor.py:3
            alias Tensor.pow native_functions.yaml:3
        """,
    )


def test_a_local_keeps_its_type_through_tuples_and_loops(index_of):
    index = index_of(f"""{SCHEMA}
        #- torch/_tensor.py
        import torch
        class Tensor(torch._C.TensorBase):
            def __gt__(self, other): pass
            def deep(self, times):
                result, count = self, 0
                for _ in times:
                    result = result.relu()
                return count > 0, result > 0
        """)
    check(
        index,
        "Tensor.deep",
        hops=1,
        expected="""
        Tensor.deep _tensor.py:4
          call Tensor.relu native_functions.yaml:1
          call Tensor.__gt__ _tensor.py:3
        """,
    )


def test_making_an_object_and_entering_it_call_its_special_methods(index_of):
    index = index_of("""
        #- torch/modes.py
        class no_grad:
            def __new__(cls): pass
            def __init__(self): pass
            def __enter__(self): pass
            def __exit__(self, *error): pass
        def f():
            with no_grad():
                pass
        """)
    check(
        index,
        "torch.modes.f",
        """
        torch.modes.f modes.py:6
          call torch.modes.no_grad.__new__ modes.py:2
          call torch.modes.no_grad.__init__ modes.py:3
          call torch.modes.no_grad.__enter__ modes.py:4
          call torch.modes.no_grad.__exit__ modes.py:5
        """,
    )


def test_the_override_hook_is_no_route_and_no_condition(index_of):
    index = index_of("""
        #- torch/user.py
        def handle_torch_function(*arguments): pass
        def work(x): pass
        def f(x):
            if has_torch_function(x):
                return handle_torch_function(f, x)
            return work(x)
        """)
    check(
        index,
        "torch.user.f",
        guards=True,
        expected="""
        torch.user.f user.py:3
          call torch.user.work user.py:2
        """,
    )


def test_torch_ops_is_a_schema_lookup_through_aliases(index_of):
    index = index_of(f"""{SCHEMA}
        #- torch/user.py
        import torch
        aten = torch.ops.aten
        def f(x):
            aten.relu.default(x)
            torch.ops.aten.pow.Scalar(x, 2)
            aten.pow(x, x)
            register(aten.gelu.default)
            aten.absent(x)
        """)
    check(
        index,
        "torch.user.f",
        hops=1,
        expected="""
        torch.user.f user.py:3
          call aten::relu native_functions.yaml:1
          call aten::pow.Scalar native_functions.yaml:5
          call (ambiguous) aten::pow.Tensor native_functions.yaml:3
          call (ambiguous) aten::pow.Scalar native_functions.yaml:5
          reference aten::gelu native_functions.yaml:7
          call aten::absent (unresolved)
        """,
    )


def test_an_autograd_functions_apply_means_forward_and_later_backward(index_of):
    index = index_of("""
        #- torch/user.py
        import torch
        class Twice(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x): pass
            @staticmethod
            def backward(ctx, grad): pass
        def twice(x):
            return Twice.apply(x)
        """)
    check(
        index,
        "torch.user.twice",
        """
        torch.user.twice user.py:7
          call torch.user.Twice.forward user.py:4
            backward torch.user.Twice.backward user.py:6
        """,
    )


def test_a_parameter_hides_a_function_of_the_same_name(index_of):
    index = index_of("""
        #- torch/user.py
        def work(): pass
        def f(work):
            work()
        """)
    check(index, "torch.user.f", "torch.user.f user.py:2")
