"""A call leads to the overload that a compiler would pick, and is `exact` only when that is sure."""

import pytest

WRAP = """
    //- c10/core/Wrap.h
    namespace c10 {
    inline int64_t wrap(int64_t dim, int64_t rank) { return dim; }
    inline int hidden(int n) { return n; }
    template <class T> struct holder { void open() {} };
    }
    //- aten/src/ATen/Wrap.h
    #include <c10/core/Wrap.h>
    namespace lib {
    struct Impl {};
    using c10::wrap;
    using c10::holder;
    inline int64_t wrap(int64_t dim, Impl* impl) { return dim; }
    }
    namespace outer { using lib::wrap; }
    namespace loop { using again::wrap; }
    namespace again { using loop::wrap; }
"""


def callees(index, name="user"):
    edges = index._store.out_edges(index._store.by_name(name)[0].id)
    targets = [(index._store.node(edge.target), edge) for edge in edges]
    return [f"{node.qualified}{node.signature} {edge.confidence}" for node, edge in targets if node.file]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("wrap(1, 2)", ["c10::wrap(int64_t dim, int64_t rank) exact"]),
        ("outer::wrap(1, 2)", ["c10::wrap(int64_t dim, int64_t rank) exact"]),
        ("wrap(1, impl)", ["lib::wrap(int64_t dim, Impl* impl) exact"]),
        ("holder<int> h; h.open()", ["c10::holder::open() exact"]),
        ("lib::hidden(1)", []),
        ("loop::wrap(1, 2)", []),
    ],
)
def test_a_headers_using_declaration_adds_to_its_namespaces_overloads(index_of, call, expected):
    index = index_of(f"""{WRAP}
    //- native/User.cpp
    #include <ATen/Wrap.h>
    namespace lib::native {{ void user(Impl* impl) {{ {call}; }} }}
    """)
    assert callees(index) == expected


def user_of(index_of, declarations, body):
    return callees(index_of(f"//- native/User.cpp\n{declarations}\nvoid user() {{ {body}; }}\n"))


def test_a_number_fits_no_pointer_but_its_address_does(index_of):
    declarations = """
        struct Impl {}; struct Wide { Wide(int); }; struct Box { int n; };
        void f(Impl* p) {} void f(Wide w) {} void g(Impl* p) {} void g(int* p) {}"""
    assert user_of(index_of, declarations, "Box box; f(1); g(&box.n)") == [
        "f(Wide w) exact",
        "g(int* p) exact",
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("int64_t n; f(n)", ["f(int64_t n) exact"]),
        ("f(symbolic()); f(plain())", ["f(c10::SymInt n) exact", "f(int64_t n) exact"]),
        ("short n; f(n)", ["f(int64_t n) ambiguous", "f(c10::SymInt n) ambiguous"]),
        ('f("text")', ["f(const char* s) exact"]),
        ("Box box; box.get()", ["Box::get() ambiguous", "Box::get() ambiguous"]),
    ],
)
def test_overloads_that_one_category_of_types_holds(index_of, body, expected):
    declarations = """
        void f(int64_t n) {} void f(c10::SymInt n) {} void f(const char* s) {} void f(std::string s) {}
        SymInt symbolic(); int64_t plain();
        struct Box { int get() { return 0; } int get() const { return 1; } };"""
    assert user_of(index_of, declarations, body) == expected


def test_a_win_over_a_type_that_is_not_known_is_inferred(index_of):
    declarations = "template <class T> void f(T x) {} void f(vendor_int x) {}"
    assert user_of(index_of, declarations, "f(1)") == ["f(T x) inferred"]


def test_a_table_of_specializations_gives_the_one_that_is_named(index_of):
    table = [f"template <> T{n} read<T{n}>() {{ return 0; }}" for n in range(12)]
    declarations = "\n".join(
        ["template <class T> T read();", "template <> float read<float>() { return 0; }", *table]
    )
    assert user_of(index_of, declarations, "read<T3>(); read<scalar_t>()") == [
        "read<T3>() exact",
        "read<float>() inferred",
    ]


def test_c_s_own_arithmetic_is_not_a_namesake_that_takes_no_numbers(index_of):
    declarations = """
        at::Tensor pow(const at::Tensor& x, int n) { return x; }
        void f(double x) {} void f(const at::Tensor& x) {}"""
    assert user_of(index_of, declarations, "f(pow(2.0, 3))") == ["f(double x) exact"]


def test_a_local_constant_among_template_arguments_is_no_function(index_of):
    declarations = "void mode() {} void kept() {} template <int N, auto F> void f() {}"
    called = user_of(index_of, declarations, "constexpr int mode = 2; f<mode, kept>()")
    assert sorted(called) == ["f() exact", "kept() exact"]


@pytest.mark.parametrize(
    ("wanted", "expected"), [("lib::Other", "cast()"), ("lib::Alias", "cast<lib::Named>()")]
)
def test_a_specialization_for_one_class_is_no_alternative_for_another(index_of, wanted, expected):
    declarations = """
        namespace lib { struct Named {}; struct Other {}; using Alias = Named; }
        template <class T> void cast() {} template <> void cast<lib::Named>() {}"""
    assert [each.split()[0] for each in user_of(index_of, declarations, f"cast<{wanted}>()")] == [expected]
