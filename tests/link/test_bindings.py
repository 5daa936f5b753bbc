"""How C++ gives Python its names."""

from tiny import check, main_route


def test_a_binding_is_made_from_the_schema_with_every_overload_as_a_candidate(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: add.Tensor(Tensor self, Tensor other) -> Tensor
          variants: function, method
        - func: add.Scalar(Tensor self, Scalar other) -> Tensor
          variants: function, method
        - func: add.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
        #- tools/autograd/deprecated.yaml
        - name: add(Tensor self, Scalar alpha, Tensor other) -> Tensor
          aten: add(self, other, alpha)
        """)
    # A deprecated signature only reorders arguments, so it adds no operator.
    check(
        index,
        "torch.add",
        hops=2,
        expected="""
        torch.add native_functions.yaml:1
          bind THPVariable_add native_functions.yaml:1
            call aten::add.Tensor native_functions.yaml:1
            call aten::add.Scalar native_functions.yaml:3
            call aten::add.out native_functions.yaml:5
        """,
    )
    check(
        index,
        "Tensor.add",
        hops=2,
        expected="""
        Tensor.add native_functions.yaml:1
          bind THPVariable_add native_functions.yaml:1
            call aten::add.Tensor native_functions.yaml:1
            call aten::add.Scalar native_functions.yaml:3
        """,
    )


def test_the_generator_leaves_some_operators_unbound(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: relu(Tensor self) -> Tensor
        - func: relu.Scalar(Scalar self) -> Tensor
        - func: relu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
        - func: relu_backward(Tensor grad) -> Tensor
        - func: helper(Tensor self) -> Tensor
        #- tools/autograd/gen_python_functions.py
        _SKIP_PYTHON_BINDINGS = [".*_backward", "relu_out", "(broken"]
        SKIP_PYTHON_BINDINGS_SIGNATURES = ["relu.Scalar(Scalar self) -> Tensor"]
        def generate(): pass
        #- torch/__init__.py
        from torch._C._VariableFunctions import *
        PRIVATE_OPS = ("helper",)
        """)
    assert [node.name for node in index._store.nodes("binding")] == ["THPVariable_relu", "THPVariable_helper"]
    assert [table.operator.name for table in index.table("torch.relu")] == ["aten::relu"]
    assert {node.name for node in index._store.nodes("python")} == {
        "torch.relu",
        "_VF.helper",
        "torch._tensor.Tensor",
    }


def test_a_method_table_in_a_template_binds_through_casts(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: add(Tensor self, Tensor other) -> Tensor
          variants: method
        //- tools/autograd/templates/python_variable_methods.cpp
        namespace torch::autograd {
        ${py_methods}
        static PyObject* THPVariable_cpu(PyObject* self, PyObject* args) { return self; }
        PyMethodDef variable_methods[] = {
          {"cpu", castPyCFunctionWithKeywords(THPVariable_cpu), METH_VARARGS, nullptr},
          {"__add__", castPyCFunctionWithKeywords(TypeError_to_NotImplemented_<THPVariable_add>), 0, nullptr},
          ${py_method_defs}
          {nullptr}
        };
        }
        """)
    check(
        index,
        "Tensor.cpu",
        """
        Tensor.cpu python_variable_methods.cpp:5
          bind THPVariable_cpu python_variable_methods.cpp:3
        """,
    )
    check(
        index,
        "+",
        hops=2,
        expected="""
        Tensor.__add__ python_variable_methods.cpp:6
          bind THPVariable_add native_functions.yaml:1
            call aten::add native_functions.yaml:1
        """,
    )


def test_a_manual_function_replaces_the_generated_binding(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: nonzero(Tensor self) -> Tensor
        //- torch/csrc/autograd/python_torch_functions_manual.cpp
        static PyObject* THPVariable_nonzero(PyObject* self, PyObject* args) { return self; }
        static PyMethodDef torch_functions_manual[] = {
            {"nonzero",
             castPyCFunctionWithKeywords(THPVariable_nonzero),
             METH_VARARGS | METH_STATIC,
             nullptr},
        };
        """)
    check(
        index,
        "torch.nonzero",
        """
        torch.nonzero python_torch_functions_manual.cpp:3
          bind THPVariable_nonzero python_torch_functions_manual.cpp:1
        """,
    )


def test_indexing_and_properties_come_from_slots(index_of):
    index = index_of("""
        //- torch/csrc/autograd/python_variable.cpp
        Py_ssize_t THPVariable_length(PyObject* self) { return 0; }
        PyObject* THPVariable_getitem(PyObject* self, PyObject* index) { return self; }
        int THPVariable_setitem(PyObject* self, PyObject* index, PyObject* value) { return 0; }
        PyObject* THPVariable_get_shape(THPVariable* self, void* unused) { return nullptr; }
        static struct PyGetSetDef THPVariable_properties[] = {
            {"shape", (getter)THPVariable_get_shape, nullptr, nullptr, nullptr},
            {nullptr}};
        static PyMappingMethods THPVariable_as_mapping = {
            THPVariable_length, THPVariable_getitem, THPVariable_setitem};
        """)
    check(
        index,
        "x[0] = 1",
        """
        Tensor.__setitem__ python_variable.cpp:8
          bind THPVariable_setitem python_variable.cpp:3
        """,
    )
    check(
        index,
        "Tensor.shape",
        """
        Tensor.shape python_variable.cpp:6
          bind THPVariable_get_shape python_variable.cpp:4
        """,
    )


def test_a_c_types_method_is_found_through_an_instance(index_of):
    index = index_of("""
        //- torch/csrc/autograd/python_engine.cpp
        PyObject* THPEngine_run_backward(PyObject* self, PyObject* args) { return self; }
        static struct PyMethodDef THPEngine_methods[] = {
            {(char*)"run_backward", castPyCFunctionWithKeywords(THPEngine_run_backward), 0, nullptr},
            {nullptr}};
        #- torch/graph.py
        from torch._C import _ImperativeEngine as Engine
        class Variable:
            engine = Engine()
        def backward():
            Variable.engine.run_backward()
        """)
    check(
        index,
        "torch.graph.backward",
        """
        torch.graph.backward graph.py:4
          call torch._C._EngineBase.run_backward python_engine.cpp:3
            bind THPEngine_run_backward python_engine.cpp:1
        """,
    )


def test_pybind_def_binds_functions_and_lambdas_and_the_receiver_tells_it_from_the_dispatchers(index_of):
    index = index_of("""
        //- torch/csrc/Module.cpp
        static void set_seed(int seed) {}
        static void flush() {}
        void init(PyObject* module, torch::Library& library) {
          auto m = py::handle(module).cast<py::module>();
          m.def("_set_seed", &set_seed);
          m.def("_flush", []() { flush(); });
          py::class_<Stream>(m, "Stream").def("_wait", &flush);
          library.def("mine::_drain", &flush);
          auto sub = m.def_submodule("_cache");
          sub.def("clear", &flush);
        }
        #- torch/user.py
        import torch
        def f():
            torch._C._set_seed(1)
            torch._C._flush()
            torch._C._wait()
            torch._C._drain()
            torch._C.clear()
            torch._C._cache.clear()
        """)
    check(
        index,
        "torch.user.f",
        """
        torch.user.f user.py:2
          call torch._C._set_seed Module.cpp:5
            bind set_seed Module.cpp:1
          call torch._C._flush Module.cpp:6
            bind lambda for _flush Module.cpp:6
              call flush Module.cpp:2
          call torch._C._cache.clear Module.cpp:10
            bind flush Module.cpp:2
        """,
    )


def test_a_generated_binding_stands_at_its_usual_overload(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: blend.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
        - func: blend(Tensor self) -> Tensor""")
    assert [definition.node.line for definition in index.show("THPVariable_blend")] == [2]


def test_a_hand_written_method_leads_to_the_generated_binding_that_it_calls(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: same(Tensor self, Tensor other) -> Tensor
          variants: method
        //- tools/autograd/templates/python_variable_methods.cpp
        namespace torch::autograd {
        static PyObject* THPVariable___eq__(PyObject* self, PyObject* args) {
          return THPVariable_same(self, args);
        }
        PyMethodDef variable_methods[] = { {"__eq__", THPVariable___eq__, METH_VARARGS, nullptr} };
        }
    """)
    route = ["Tensor.__eq__", "THPVariable___eq__", "THPVariable_same", "aten::same"]
    assert main_route(index.trace("a == b", to="aten::same")) == route
    ordinary = index.trace("a == b", device="cpu")
    assert (ordinary.evaluated.arguments, main_route(ordinary)[:4]) == ("ordinary", route)
