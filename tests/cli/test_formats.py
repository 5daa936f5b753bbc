"""Each graph format is parsed by a reader that is not ours, and must hold what the JSON holds."""

import html
import io
import re
from collections import Counter

import networkx
import pydot
import pytest
from markdown_it import MarkdownIt

import tiny
from opwalk import Edge, Graph, Node, Tree
from opwalk.view.diagrams import dot, mermaid
from opwalk.view.graphml import write_graphml
from opwalk.view.markdown import markdown
from opwalk.view.terminal import printable

pytestmark = pytest.mark.filterwarnings("ignore:::pydot")

QUESTIONS = [
    ("trace", "torch.smooth"),
    ("trace", "Tensor.blend", "--all"),
    ("callers", "blend_elements"),
    ("export",),
]
HOSTILE = [
    'a"]; evil [URL="x',
    "back\\N\\",
    "<img src=x onerror=f()>",
    "`tick` ``two`` `",
    "[x](javascript:f())",
    "__add__ *b* ~~c~~",
    "&lt; &#35; #35; $$x$$",
    "%%{init: {}}%% fa:fa-bug",
    "x\nclick n0 call f()",
    "\x1b[31m\x00\u202e\udc80\uffff",
    "a | b http://example.org",
]
_MERMAID_NODE = re.compile(r'  (n\d+)\["([^"]*)"\](?::::\w+)?')
_MERMAID_EDGE = re.compile(r'  (n\d+) (?:==>|-->|-\.->)(?:\|"([^"|]*)"\|)? (n\d+)')
_MERMAID_OTHER = re.compile(r"flowchart TD|  classDef \w+ [\w:#,]+|  %% note: [^{}%]*")


def read_dot(text):
    """Each node's label lines, and the edges with their labels."""

    def lines(element):
        pieces = re.findall(r"\\.|[^\\]", (element.get("label") or '""')[1:-1])
        assert not {p for p in pieces if len(p) == 2} - {"\\n", "\\\\", '\\"'}
        return html.unescape("".join("\n" if p == "\\n" else p[-1] for p in pieces)).split("\n")

    (graph,) = pydot.graph_from_dot_data(text)
    nodes = {n.get_name(): lines(n) for n in graph.get_nodes() if n.get_name() not in ("node", "edge")}
    return nodes, [(e.get_source(), e.get_destination(), lines(e)[0]) for e in graph.get_edges()]


def read_mermaid(text):
    """Python has no Mermaid parser, so this accepts only the few statements that we mean to write."""

    def decoded(label):
        assert not re.search(r"[<>&`*\[\]$%\\#]|__|fa:fa|://", re.sub(r"#\d+;", "", label))
        return re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label)

    nodes, edges = {}, []
    for line in text.splitlines():
        if node := _MERMAID_NODE.fullmatch(line):
            nodes[node[1]] = [decoded(part) for part in node[2].split("<br/>")]
        elif edge := _MERMAID_EDGE.fullmatch(line):
            edges.append((edge[1], edge[3], decoded(edge[2] or "")))
        else:
            assert _MERMAID_OTHER.fullmatch(line), line
    return nodes, edges


def inline_tokens(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    assert {block.tag for block in blocks} <= {"ol", "li", "p", "blockquote", ""}
    return [block.children for block in blocks if block.type == "inline"]


def named_edges(answer):
    names = {node["id"]: node["name"] for node in answer["nodes"]}
    return Counter((names[edge["from"]], names[edge["to"]]) for edge in answer["edges"])


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
@pytest.mark.parametrize(("form", "read"), [("dot", read_dot), ("mermaid", read_mermaid)])
def test_a_diagram_holds_the_same_graph_as_json(cli, blend_tree, question, form, read):
    answer = cli(*question, "--src", blend_tree, "--format", "json").json()
    nodes, edges = read(cli(*question, "--src", blend_tree, "--format", form).out)
    assert [lines[0] for lines in nodes.values()] == [node["name"] for node in answer["nodes"]]
    assert Counter((nodes[a][0], nodes[b][0]) for a, b, _ in edges) == named_edges(answer)
    assert ["blend_elements", "kernel", "BlendKernel.cu:3"] in nodes.values()


@pytest.mark.parametrize(("calls", "name"), [(600, "f{}"), (400, "f{}" + "_and_more" * 12)])
def test_a_large_answer_is_cut_to_what_mermaid_draws(cli, tmp_path, calls, name):
    names = [name.format(number) for number in range(calls)]
    code = "".join(f"void {each}() {{}}\n" for each in names) + f"void top() {{ {'();'.join(names)}(); }}"
    words = ["--src", tiny.write_framework(tmp_path, f"//- native/Many.cpp\n{code}"), "--format", "mermaid"]
    text = cli("trace", "top", "--all", *words).out
    nodes, edges = read_mermaid(text)
    assert len(text) <= 50_000 and (len(edges) == 500 or len(text) > 49_500)
    assert [*nodes.values()][-1][0].startswith(f"{calls - len(edges)} more hops")
    assert len(read_mermaid(cli("export", *words).out)[1]) >= calls


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_markdown_lists_every_edge(cli, blend_tree, question):
    answer = cli(*question, "--src", blend_tree, "--format", "json").json()
    edges, previous = Counter(), None
    for tokens in inline_tokens(cli(*question, "--src", blend_tree, "--format", "markdown").out):
        name = next((token.content for token in tokens if token.type == "code_inline"), None)
        if previous and any(token.type == "strong_open" for token in tokens):
            edges[previous, name] += 1
        previous = name
    assert edges == named_edges(answer)


def test_markdown_reads_as_a_chain(cli, blend_tree):
    lines = cli("trace", "blend_stub", "--device", "cuda", "--src", blend_tree, "--format", "markdown").out
    assert lines.splitlines()[0] == "1. **`blend_stub`** · stub · `aten/src/ATen/native/Blend.cpp:3`"
    assert lines.splitlines()[1].endswith("`aten/src/ATen/native/cuda/BlendKernel.cu:6` · `CUDA`")


def test_graphml_holds_the_same_graph_as_json(cli, blend_tree):
    answer = cli("export", "--src", blend_tree).json()
    graph = networkx.parse_graphml(cli("export", "--src", blend_tree, "--format", "graphml").out)
    assert Counter(graph.edges()) == Counter((edge["from"], edge["to"]) for edge in answer["edges"])
    for node in answer["nodes"]:
        fields = {name: value for name, value in node.items() if value is not None and name != "id"}
        assert graph.nodes[node["id"]] == {**fields, "root": node["id"] in answer["roots"]}
    assert {"CPU", "CUDA"} < {key for *_, key in graph.edges(data="dispatch_key")}


@pytest.fixture(params=HOSTILE, ids=ascii)
def hostile(request, tmp_path):
    """A graph with the text in every place that a tree can fill, and how that text should read."""
    text = request.param
    nodes = {"a": Node("a", "function", text, text, 0, text, 1, 1), "b": Node("b", "kernel", "k", "k")}
    edges = (Edge("a", "b", "dispatch", 0, text, 2, key=text),)
    return Graph((Tree(text, tmp_path),), ("a",), nodes, edges, (text,)), printable(text)


@pytest.mark.parametrize(("write", "read"), [(dot, read_dot), (mermaid, read_mermaid)])
def test_source_text_stays_text_in_a_diagram(hostile, write, read):
    graph, text = hostile
    nodes, edges = read("\n".join(write(graph)))
    assert nodes == {"n0": [text, f"{text.rpartition('/')[2]}:1"], "n1": ["k", "kernel"]}
    assert edges == [("n0", "n1", text)]


def test_source_text_stays_text_in_markdown(hostile):
    graph, text = hostile
    tokens = [token for line in inline_tokens("\n".join(markdown(graph))) for token in line]
    assert {token.type for token in tokens} == {"text", "strong_open", "strong_close", "code_inline"}
    spans = [token.content for token in tokens if token.type == "code_inline"]
    assert spans == [text, f"{text}:1", "k", f"{text}:2", text, text]


def test_source_text_stays_text_in_graphml(hostile):
    graph, text = hostile
    stream = io.BytesIO()
    write_graphml(graph, stream)
    read = networkx.read_graphml(io.BytesIO(stream.getvalue()))
    assert (read.nodes["a"]["name"], read.edges["a", "b"]["dispatch_key"]) == (text, text)
