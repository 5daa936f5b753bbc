"""Files made to cost more than their size: name to (path, a function from a count to text)."""

CPP, HEADER, OBJC, PY = "native/X.cpp", "native/X.h", "native/mps/X.mm", "torch/x.py"
YAML = "tools/autograd/derivatives.yaml"


def body(code):
    return f"void f() {{ {code} }}"


def numbered(pattern, count):
    return "".join(pattern.replace("#N", str(n)).replace("#M", str(n + 1)) for n in range(count))


def schema(text):
    return f'TORCH_LIBRARY(x, m) {{ m.def("{text}"); }}'


SHAPES = {
    "open braces": (CPP, lambda n: "{" * n),
    "open namespaces": (CPP, lambda n: "namespace a {" * n),
    "open classes": (CPP, lambda n: "struct A {" * n),
    "open macro calls": (CPP, lambda n: "#define A_B(x) x\n" + "A_B(" * n),
    "open attributes": (CPP, lambda n: "__attribute__(" * n),
    "open strings": (CPP, lambda n: '\\"' * n),
    "open raw strings": (CPP, lambda n: 'R"a(' * n),
    "open comments": (CPP, lambda n: "/* " * n),
    "open templates": (CPP, lambda n: "template <" * n + "void f() {}"),
    "open launches": (CPP, lambda n: body("<<< " * n)),
    "open brackets": (CPP, lambda n: body("[[ a " * n)),
    "open conditionals": (CPP, lambda n: "#if A\n" * n),
    "open interfaces": (OBJC, lambda n: "@interface " * n),
    "open messages": (OBJC, lambda n: body("[a " * n + "]" * n)),
    "long messages": (OBJC, lambda n: body(("[" + "a b " * 1200 + "!];") * (n // 1000))),
    "spaces": (CPP, lambda n: "using" + " " * n + "a b(" + " " * n + ") {}"),
    "spaced attribute": (CPP, lambda n: "[[" + " " * n),
    "spaced heads": (CPP, lambda n: ("using a" + " " * 9000 + "!;") * (n // 2000)),
    "spaced macro": (CPP, lambda n: "#define A_B(x) " + "x a" + " # " * n + "\nA_B(1)"),
    "blank lines": (CPP, lambda n: "\n" * n * 4 + "\\\n" * n),
    "continuations": (CPP, lambda n: " \\\n" * n + "x"),
    "one word": (CPP, lambda n: ("A" * 19000 + " f() {}") * (n // 4000)),
    "template word": (CPP, lambda n: ("template <" + "a" * 19000 + "!> void f() {}") * (n // 4000)),
    "many words": (CPP, lambda n: ("AAAA " * 3500 + "namespace struct operator {}") * (n // 4000)),
    "many scopes": (CPP, lambda n: ("a::" * 6000 + "!() {}") * (n // 4000)),
    "many templates": (CPP, lambda n: ("template<>" * 1900 + "void f() {}") * (n // 4000)),
    "many operators": (CPP, lambda n: ("operator " * 2000 + "! !(a);") * (n // 4000)),
    "many initializers": (CPP, lambda n: ("a" + "():" * 6000 + "! {}") * (n // 4000)),
    "operator of no type": (CPP, lambda n: "struct A { operator const () {} };"),
    "many arms": (CPP, lambda n: "#if A\n" + "#elif B\nint a;\n" * n + "#endif"),
    "many macros": (CPP, lambda n: numbered("#define m#N 1\nint a#N = m#N;\n", n // 4)),
    "redefined macro": (CPP, lambda n: "#define A_B 1\nint a = A_B;\n" * (n // 2)),
    "macro bomb": (CPP, lambda n: numbered("#define M_#N M_#M M_#M\n", 60) + "M_0"),
    "macro argument bomb": (CPP, lambda n: "#define D_(x) x x x x\n" + "D_(" * 40 + "a;" + ")" * 40),
    "macro chain": (CPP, lambda n: numbered("#define M_#N M_#M\n", n // 4) + "M_0"),
    "header macro": (HEADER, lambda n: "#define A_B " + "((" * n + "\n"),
    "nested calls": (CPP, lambda n: body("f(" * n + ")" * n + ";")),
    "nested blocks": (CPP, lambda n: body("{" * n + "f();" + "}" * n)),
    "long sum": (CPP, lambda n: body("return " + "a+" * n + "a;")),
    "long chain": (CPP, lambda n: body("a" + ".b()" * n + ";")),
    "comparisons": (CPP, lambda n: body("f(" + "a<" * n + "a);")),
    "many locals": (CPP, lambda n: body(numbered("int a#N = f(); {}", n // 4))),
    "many returns": (CPP, lambda n: body("int a;" + "a = f(); if (a) return g(a);" * (n // 8))),
    "many overloads": (CPP, lambda n: "void f(int) { f(1); }\n" * (n // 4)),
    "body noise": (CPP, lambda n: body("f(); " + "a ? < , : ] " * (n // 2))),
    "nested types": (CPP, lambda n: "void f(" + "A<" * 5000 + ">" * 5000 + " a) { a.b(); f(a); }"),
    "alias bomb": (
        HEADER,
        lambda n: numbered("using A#N = std::pair<A#M, A#M>;\n", 60) + body("A0 a; f(a);"),
    ),
    "cyclic types": (
        HEADER,
        lambda n: "using A = B; using B = A; struct C : C {};" + body("A a; C c; c.f(a.g());"),
    ),
    "base chain": (HEADER, lambda n: numbered("struct A#N : A#M, A#M {};\n", n // 8) + body("A0 a; a.f();")),
    "schema brackets": (CPP, lambda n: schema("f" + "(" * n)),
    "schema quotes": (CPP, lambda n: schema("f(" + "\\\\'" * n + "'" + ") -> ()")),
    "schema spaces": (
        CPP,
        lambda n: schema("f(" + ",".join(f"a{'[ ' * 240}{at}" for at in range(n // 100)) + ")->a"),
    ),
    "schema marks": (CPP, lambda n: schema("f(" + "a(a" * n + ")" * n + ") -> ()")),
    "python brackets": (PY, lambda n: "a = " + "[" * n),
    "python sum": (PY, lambda n: "def f():\n    return " + "a+" * n + "a"),
    "python chain": (PY, lambda n: "import torch\nx = torch" + ".a" * 900 + "\ndef f():\n    x()"),
    "python aliases": (PY, lambda n: "def a0(): pass\n" + numbered("a#M = a#N\n", n // 4)),
    "python bases": (PY, lambda n: numbered("class A#N(A#M, A#M): pass\n", 60) + "def f():\n    A0().g()"),
    "python arms": (PY, lambda n: "def f(a):\n" + "    if a: return f(a)\n" * (n // 4)),
    "python surrogate": (
        PY,
        lambda n: 'import torch\nl = torch.library.Library("a\\ud800")\nl.define("f()->()")',
    ),
    "yaml depth": (YAML, lambda n: "[" * 200 + "]" * 200),
    "yaml alias bomb": (YAML, lambda n: "- &a0 [x]\n" + numbered("- &a#M [*a#N, *a#N]\n", 60)),
    "yaml repeats": (
        YAML,
        lambda n: "- &a {name: 'f(int a) -> ()', a: " + "f()+" * 200 + "1}\n" + "- *a\n" * n,
    ),
}
