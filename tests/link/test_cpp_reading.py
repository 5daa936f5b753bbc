"""C++ that is easy to misread still gives the right edges, and no others."""

from tiny import check

ITEM = """
        #- native/native_functions.yaml
        - func: item(Tensor self) -> Scalar
          variants: method
        - func: size.Dimname(Tensor self, Dimname dim) -> int
          variants: method
        //- aten/src/ATen/core/TensorBase.h
        namespace at {
        class TensorBase { int64_t size(int64_t dim) const { return 0; } };
        class Tensor : public TensorBase {
          using TensorBase::size;
          template <typename T> T item() const;
        };
        template <> float Tensor::item() const { return 0; }
        }"""


def test_a_stray_brace_costs_one_function(index_of):
    index = index_of("""
        //- native/Typo.cpp
        void helper() {}
        void broken() {
          view({{1, 2});
        }
        void after() { helper(); }
        """)
    check(index, "after", "after Typo.cpp:5\n  call helper Typo.cpp:1")


def test_a_declaration_that_looks_like_a_prototype_keeps_its_calls(index_of):
    index = index_of("""
        //- native/Guard.cpp
        struct Guard { Guard(int, int) {} };
        int count(int n) { return n; }
        void user(int n) { Guard guard(count(n), n); }
        """)
    check(index, "user", "user Guard.cpp:3\n  call count Guard.cpp:2\n  call Guard Guard.cpp:1")


def test_a_using_declaration_brings_in_the_base_classs_overloads(index_of):
    index = index_of(f"""{ITEM}
        //- native/User.cpp
        void user(const at::Tensor& t) {{ t.size(0); }}
        """)
    check(index, "user", "user User.cpp:1\n  call TensorBase::size TensorBase.h:2")


def test_template_arguments_tell_a_template_from_the_operator_of_its_name(index_of):
    index = index_of(f"""{ITEM}
        //- native/User.cpp
        void plain(const at::Tensor& t) {{ t.item(); }}
        void typed(const at::Tensor& t) {{ t.item<float>(); }}
        """)
    check(index, "plain", "plain User.cpp:1\n  call aten::item native_functions.yaml:1", hops=1)
    check(index, "typed", "typed User.cpp:2\n  call Tensor::item TensorBase.h:7", hops=1)


def test_arithmetic_inside_a_kernel_is_not_the_operator_of_its_name(index_of):
    index = index_of("""
        #- native/native_functions.yaml
        - func: maximum(Tensor self, Tensor other) -> Tensor
        //- native/cpu/Loop.cpp
        namespace at::native {
        Tensor maximum(const Tensor& self, const Tensor& other);
        void loop(const Tensor& t) {
          each([](Vectorized<float> a, Vectorized<float> b) { return maximum(a * b, b.abs()); });
          each([](auto a, auto b) { return maximum(a, b); });
          at::maximum(t, t);
        }
        }""")
    edges = index._store.out_edges(index._store.by_name("loop")[0].id)
    assert [edge.line for edge in edges if "maximum" in index._store.node(edge.target).name] == [6]
