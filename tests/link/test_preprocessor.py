"""Every `#if` arm is read, under its whole condition, and a macro that is a value stays one."""

import pytest

from opwalk.base import limits
from opwalk.read.cpp.directives import read_directives
from tiny import check


def test_an_arm_holds_only_if_none_above_it_does():
    text = "#if A\na\n#elif B || C\nb\n#elif 0\nc\n#elifdef D\nd\n#else\ne\n#endif\nf"
    directives = read_directives(text)
    assert [directives.condition_at(line) for line in (2, 4, 8, 10, 12)] == [
        "A",
        "!A && (B || C)",
        "!A && !(B || C) && defined(D)",
        "!A && !(B || C) && !defined(D)",
        None,
    ]
    assert directives.text.split() == ["a", "b", "d", "e", "f"]


def test_arms_that_each_open_a_bracket_keep_their_calls(index_of):
    index = index_of("""
        //- native/Arms.cpp
        struct Box { bool full() { return true; } };
        bool a() {} bool b() {} void both() {} void take(int) {} void take(int, int) {}
        void user() {
          Box box;
        #if A
          if (a()) {
        #elif B
          if (b()) {
        #else
          if (box.full()) {
        #endif
          }
          both();
          take(1
        #if A
          );
        #else
          , 2);
        #endif
        }
        """)
    expected = """
        user Arms.cpp:3
          call a Arms.cpp:2  [#if A]
          call both Arms.cpp:2
          call take Arms.cpp:2
          call b Arms.cpp:2  [#if !A && #if B]
          call take Arms.cpp:2
          call Box::full Arms.cpp:1  [#if !A && #if !B]
        """
    check(index, "user", expected, guards=True)
    assert not index.contents().warnings


def test_arms_that_each_open_a_definition_are_all_defined(index_of):
    index = index_of("""
        //- native/Heads.cpp
        void helper() {}
        #if A
        #if B
        void first(int n) {
        #else
        void second(int n) {
        #endif
        #else
        void whole() {}
        void third() {
        #endif
          helper();
        }
        void after() {}
        """)
    nodes = index._store.in_file("aten/src/ATen/native/Heads.cpp")
    assert [(node.name, node.condition) for node in nodes] == [
        ("helper", None),
        ("first", "A && B"),
        ("second", "A && !B"),
        ("whole", "!A"),
        ("third", "!A"),
        ("after", None),
    ]
    check(index, "third", "third Heads.cpp:10\n  call helper Heads.cpp:1")


def test_a_registration_in_a_later_arm_is_read_and_the_others_only_once(index_of):
    index = index_of("""
        //- native/Library.cpp
        void old_kernel() {} void new_kernel() {} void shared_kernel() {}
        TORCH_LIBRARY(mine, m) {
          m.def("shared() -> ()", shared_kernel);
        #if OLD
          { m.def("old() -> ()", old_kernel);
        #else
          { m.def("new() -> ()", new_kernel);
        #endif
          }
        }
        """)
    for name in ("shared", "old", "new"):
        (operator,) = index.resolve(f"mine::{name}")
        assert [index.node(edge.target).name for edge in index.edges_from(operator)] == [f"{name}_kernel"]


def test_more_such_arms_than_the_limit_get_a_warning(index_of):
    arms = "".join(f"#elif A{n}\nvoid f{n}() {{\n" for n in range(limits.ARM_READINGS + 1))
    index = index_of(f"//- native/Many.cpp\n#if A\nvoid f() {{\n{arms}#endif\n}}\n")
    ((_, _, line, message),) = index._store.warnings()
    assert line == 2 * limits.ARM_READINGS + 1 and "the arms after this one" in message


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("__func__", "__FUNCTION__"),
        ("MY_LINE", "__LINE__"),
        ("MY_MASK", "((1 << 3))"),
        ("MY_N", "C10_WARP_SIZE"),
    ],
)
def test_a_macro_that_is_a_value_is_not_erased_as_decoration(index_of, name, value):
    index = index_of(f"""
        //- c10/Macros.h
        #define {name} {value}
        #define MY_INLINE inline __attribute__((always_inline))
        //- native/User.cpp
        void report(int n) {{}}
        void report(Where where, int n) {{}}
        MY_INLINE void user() {{ report({name}, 1); }}
        """)
    (edge,) = index.edges_from(index.resolve("user")[0])
    assert index.node(edge.target).line == 2
