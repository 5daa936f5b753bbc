"""Which sources make which module, as setup.py and CMake say."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opwalk import open_index
from opwalk.base.logic import ALWAYS, NEVER, example, from_cases, switch
from opwalk.link.builds.modules import builds
from tiny import write_tree

OPERATOR = '//- op.cpp\nTORCH_LIBRARY(a, m) { m.def("f() -> ()"); }\n'


@pytest.fixture
def built(tmp_path):
    def read(source):
        with open_index(write_tree(write_tree(tmp_path / "tree", OPERATOR), source)) as index:
            return builds(index._store.symbols, 0)

    return read


def names(found, path):
    return [module.name for module in found.holding(path)]


def test_setup_script(built):
    found = built("""
    #- ext/setup.py
    import glob, os, sys
    from pathlib import Path
    from setuptools import setup
    from torch.utils.cpp_extension import CppExtension, CUDAExtension
    HERE = Path(__file__).resolve().parent
    def flags():
        macros = [("LEVEL", 2)]
        if GPU:
            macros += [("WITH_GPU", None)]
        return macros, {"cxx": ["-O3", "-DFAST"]}
    def extensions():
        sources = glob.glob(os.path.join(str(HERE), "src", "*.cpp"))
        sources.remove(str(HERE / "src/old.cpp"))
        make = CppExtension
        if GPU:
            make = CUDAExtension
            sources.extend(f"gpu/{name}.cu" for name in ("a", "b"))
        macros, args = flags()
        yield_ = [make("pkg._C", sorted(sources), define_macros=macros, extra_compile_args=args)]
        if sys.platform == "win32":
            raise RuntimeError("no")
        return yield_ + [CppExtension(name="other", sources=["../op.cpp"] + found_somehow())]
    GPU = os.getenv("GPU", "0") == "1"
    if __name__ == "__main__":
        setup(ext_modules=extensions())
    """)
    main, other = found.modules
    gpu = switch("$GPU == '1'")
    assert (main.name, main.script, main.is_whole, other.is_whole) == ("pkg._C", "ext/setup.py", True, False)
    assert main.compiles("ext/src/x.cpp") is ALWAYS
    assert main.compiles("ext/gpu/b.cu") is gpu
    assert {main.compiles(f"ext/{p}") for p in ("src/old.cpp", "src/deep/x.cpp", "gpu/c.cu")} == {NEVER}
    assert [define[:2] for define in main.defines] == [
        ("LEVEL=2", ALWAYS),
        ("WITH_GPU", gpu),
        ("FAST", ALWAYS),
    ]
    assert names(found, "op.cpp") == ["other"]
    assert found.refused == [switch("sys.platform == 'win32'")]


def test_cmake(built):
    found = built("""
    #- CMakeLists.txt
    project(kiln)
    include(cmake/tools.cmake)
    set(BACKEND "cpu" CACHE STRING "which")
    option(EXTRA "more" OFF)
    file(GLOB_RECURSE FILES CONFIGURE_DEPENDS common/*.cpp)  # a comment
    IF(${BACKEND} STREQUAL "cuda")
      set(ON_GPU ON)
    ENDIF()
    if(ON_GPU AND NOT (EXTRA))
      list(APPEND FILES "${PROJECT_SOURCE_DIR}/gpu.cu")
      add_definitions(-DWITH_GPU)
    elseif(EXTRA)
      list(REMOVE_ITEM FILES common/plain.cpp)
    endif()
    extension(target SOURCES ${FILES} LIBRARIES helpers)
    set_target_properties(target PROPERTIES OUTPUT_NAME _C)
    add_subdirectory(helpers)
    #- cmake/tools.cmake
    function(extension NAME)
      cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
      pybind11_add_module(${NAME} ${ARG_SOURCES})
      target_link_libraries(${NAME} PRIVATE ${ARG_LIBRARIES})
    endfunction()
    #- helpers/CMakeLists.txt
    add_library(helpers STATIC)
    foreach(name a b)
      target_sources(helpers PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
    endforeach()
    target_compile_definitions(helpers PUBLIC HELPED=1)
    #- apart/CMakeLists.txt
    add_library(apart SHARED x.cpp ${MADE_ELSEWHERE})
    """)
    main, _, apart = found.modules
    on_gpu = switch("BACKEND == 'cuda'") & ~switch("EXTRA")
    assert (main.name, main.kind, main.is_whole, apart.is_whole) == ("_C", "python", True, False)
    assert main.compiles("common/deep/x.cpp") is ALWAYS
    assert main.compiles("gpu.cu") is on_gpu
    assert main.compiles("common/plain.cpp") is ~switch("EXTRA")
    assert [define[:2] for define in main.defines] == [("WITH_GPU", on_gpu), ("HELPED=1", ALWAYS)]
    assert [names(found, path) for path in ("helpers/b.cpp", "apart/x.cpp", "op.cpp")] == [
        ["_C"],
        ["apart"],
        [],
    ]


def test_many_options_stay_cheap(built):
    options = "".join(f'if(O{n})\nset(FLAGS "${{FLAGS}} -DO{n} -W{n}")\nendif()\n' for n in range(40))
    found = built(f"#- CMakeLists.txt\n{options}add_definitions(${{FLAGS}})\nadd_library(a op.cpp)")
    assert {define[:2] for define in found.modules[0].defines} == {
        (f"O{n}", switch(f"O{n}")) for n in range(40)
    }


def test_an_edited_script_is_read_again(built):
    assert names(built("#- setup.py\nExtension('one', ['op.cpp'])"), "op.cpp") == ["one"]
    assert names(built("#- setup.py\nExtension('other', ['op.cpp'])"), "op.cpp") == ["other"]


@pytest.mark.parametrize(
    "source",
    [
        "#- setup.py\nExtension('a', ['op.cpp']",
        "#- setup.py\ndef f():\n    f(); f(); f(); x = [1]; x += x\nf()",
        "#- setup.py\nx = [1]\n" + "x = x + x\n" * 40,
        "#- CMakeLists.txt\nadd_library(a op.cpp",
        "#- CMakeLists.txt\nadd_subdirectory(.)\ninclude(CMakeLists.txt)\nadd_library(a op.cpp)",
    ],
)
def test_a_broken_or_endless_script_makes_nothing(built, source, monkeypatch):
    monkeypatch.setattr("opwalk.base.limits.BUILD_STEPS", 2000)
    assert not built(source).modules


def test_an_example_is_short_and_possible():
    a, b, cpu, gpu = map(switch, ("a", "b", "x == 'cpu'", "x == 'gpu'"))
    assert example(~a & b | a & b) == (("b", True),)
    assert example(cpu & gpu) is None
    assert example(a & b, [a & b]) is None
    assert example(a | b, [b]) == (("a", True),)


CASES = st.lists(
    st.dictionaries(st.sampled_from("abc"), st.booleans()).map(lambda d: tuple(d.items())), max_size=4
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(CASES, CASES)
def test_conditions_agree_with_truth_tables(first, second):
    def table(cases):
        rows = itertools.product(*([(name, False), (name, True)] for name in "abc"))
        return {row for row in rows if any(set(case) <= set(row) for case in cases)}

    one, other = from_cases(first), from_cases(second)
    assert table(list((one & ~other).cases())) == table(first) - table(second)
    assert (one is other) == (table(first) == table(second))
