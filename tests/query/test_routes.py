"""What the default view of a name puts first, shows as an alternative, and leaves out."""

import pytest

from tiny import main_route

SCHEMA = """
        #- native/native_functions.yaml
        - func: blend(Tensor self) -> Tensor
          dispatch:
            CPU: blend_cpu
            CUDA: blend_cuda
        - func: flip(Tensor(a) self) -> Tensor(a)
        - func: mix(Tensor self) -> Tensor
        //- native/Blend.cpp
        namespace at::native {
        DEFINE_DISPATCH(step_stub);
        Tensor blend_cpu(const Tensor& self) { step_stub(kCPU, self); return self; }
        Tensor blend_cuda(const Tensor& self) { step_stub(kCUDA, self); return self; }
        Tensor flip(const Tensor& self) { return self; }
        }
        //- native/cpu/Step.cpp
        namespace at::native {
        void step_on_host(const Tensor& t) { for (;;) {} }
        REGISTER_DISPATCH(step_stub, &step_on_host)
        }
        //- native/cuda/Step.cu
        namespace at::native {
        __global__ void step_kernel() {}
        void step_on_device(const Tensor& t) { step_kernel<<<1, 1>>>(); }
        REGISTER_DISPATCH(step_stub, &step_on_device)
        }"""

DEEPLY_BOUND = """- func: mix(Tensor self) -> Tensor
        - func: soften(Tensor self) -> Tensor
          python_module: nn"""


def mix(index_of, body):
    return index_of(f"""{SCHEMA}
        //- native/Mix.cpp
        namespace at::native {{
        void check_shapes(const Tensor& t) {{ for (;;) {{}} }}
        void rare(const Tensor& t) {{ cblas_sgemm(t); }}
        void fast(const Tensor& t) {{ cblas_saxpy(t); }}
        Tensor mix(const Tensor& self) {{ {body} }}
        }}""")


def names(graph):
    return {node.name for node in graph.nodes.values()}


def test_checks_and_views_fold_into_a_count(index_of):
    graph = mix(index_of, "check_shapes(self); return at::blend(at::flip(self));").trace("mix", device="cuda")
    assert main_route(graph) == [
        *("aten::mix", "mix", "aten::blend", "blend_cuda", "step_stub", "step_on_device", "step_kernel")
    ]
    assert names(graph) == set(main_route(graph))
    assert [node.folded for node in graph.nodes.values() if node.name == "mix"] == [2]


@pytest.mark.parametrize("condition", ["self.is_sparse()", "self.numel() == 0", "self.is_mps()"])
def test_a_branch_for_unusual_input_or_another_device_is_left_out(index_of, condition):
    index = mix(index_of, f"if ({condition}) {{ rare(self); return self; }} return at::blend(self);")
    assert "rare" not in names(index.trace("mix", device="cpu"))
    assert main_route(index.trace("mix", device="cpu", to="rare")) == ["aten::mix", "mix", "rare"]


def test_a_real_alternative_is_shown_with_its_condition(index_of):
    index = mix(index_of, "if (large(self)) { fast(self); return self; } return at::blend(self);")
    graph = index.trace("mix", device="cpu")
    assert {"cblas_saxpy", "step_on_host"} <= names(graph)
    assert [edge.guard for edge in graph.edges if graph.nodes[edge.target].name == "fast"] == ["large(self)"]


def test_a_route_keeps_to_the_device_it_dispatched_to(index_of):
    index = mix(index_of, "return self;")
    route = main_route(index.trace("blend"))
    assert ("blend_cpu" in route) == ("step_on_host" in route)
    assert {"step_on_host", "step_on_device"} <= names(index.trace("blend"))
    assert "blend_cpu" not in names(index.callers("step_kernel", unfold_all=True))
    assert "blend_cuda" not in names(index.callers("step_on_host", unfold_all=True))


def test_a_loop_over_a_tensors_data_is_the_work_not_what_sizes_it(index_of):
    body = "auto n = *at::blend(self).data_ptr<long>(); for (;;) { step(n); } return self;"
    assert main_route(mix(index_of, body).trace("mix", device="cpu")) == ["aten::mix", "mix"]


def test_a_name_is_no_more_distant_for_the_depth_of_its_binding(index_of):
    index = index_of(f"""{SCHEMA.replace("- func: mix(Tensor self) -> Tensor", DEEPLY_BOUND)}
        //- native/Mix.cpp
        namespace at::native {{
        void helper(const Tensor& t) {{ cblas_sgemm(t); }}
        Tensor soften(const Tensor& self) {{ helper(self); return self; }}
        Tensor mix(const Tensor& self) {{ return at::soften(self); }}
        }}
        #- torch/nn/__init__.py
        #- torch/nn/functional.py
        import torch
        soften = torch._C._nn.soften""")
    graph = index.callers("helper", unfold_all=True)
    assert [graph.nodes[root].name for root in graph.roots] == ["F.soften", "torch.mix"]
