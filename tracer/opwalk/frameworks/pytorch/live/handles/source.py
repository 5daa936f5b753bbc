"""Rewrites a snippet's text. Lines keep their numbers, so compile errors point at the user's file."""

from collections.abc import Iterator

from tree_sitter import Node, Parser

from opwalk.features.walks import descendants
from opwalk.read.trees import cpp_grammar, text_of

_PROBE = "::opwalk_probe::"
_AT_LINE = f"{_PROBE}at_line(__LINE__); "
_RECORDS = {"struct_specifier", "class_specifier"}
_OUTSIDE_MAIN = _RECORDS | {
    *("alias_declaration", "template_declaration", "using_declaration", "linkage_specification"),
    *("function_definition", "namespace_alias_definition", "namespace_definition", "type_definition"),
    *("enum_specifier", "preproc_call", "preproc_def", "preproc_function_def", "preproc_include"),
}
_CONTROL = {"for_range_loop", "else_clause", *(f"{word}_statement" for word in ("if", "for", "while", "do"))}
_NAMES = {"identifier", "field_identifier"}


def as_program(text: str) -> str:
    """Statements with no `main` are given one; functions, types and includes stay outside it."""
    root = _parse(text)
    if any(n.type == "function_definition" and _function_name(n) == "main" for n in descendants(root)):
        return text
    source = text.encode()
    outside = ["using torch::Tensor;"]
    inside: list[str] = []
    pieces, end = inside, 0
    for node in root.children:
        # The `;` that ends a struct is a node of its own.
        if text_of(node) != ";":
            pieces = outside if node.type in _OUTSIDE_MAIN else inside
        line = source.count(b"\n", 0, end) + 1
        pieces.append(f"#line {line}\n{source[end : node.end_byte].decode()}")
        end = node.end_byte
    after_the_last = len(text.rstrip().split("\n")) + 1
    return "\n".join([*outside, "int main() {", *inside, f"#line {after_the_last}", "}\n"])


def with_probes(text: str) -> str:
    """Adds the probes of runtime/probes.h."""
    source = text.encode()
    pieces, end = [], 0
    for offset, probe in sorted(_probes(_parse(text)), key=lambda insertion: insertion[0]):
        pieces += [source[end:offset].decode(), probe]
        end = offset
    return "".join([*pieces, source[end:].decode()])


def _probes(node: Node) -> Iterator[tuple[int, str]]:
    """Byte offsets and the text to insert there. Of two at one offset, the earlier goes first."""
    if _cannot_hold_probes(node):
        return
    parent = node.parent
    is_block = node.type == "compound_statement" and parent is not None and parent.type != "switch_statement"
    needs_braces = not is_block and _is_controlled(node)
    if parent and _is_statement(node):
        yield node.start_byte, _AT_LINE
    if parent and needs_braces:
        yield node.start_byte, f"{{ {_block_start(parent)}{_AT_LINE}"
    if parent and is_block:
        yield node.start_byte + 1, _block_start(parent)
    for child in node.children:
        yield from _probes(child)
    if is_block:
        yield node.end_byte - 1, _AT_LINE
    elif needs_braces:
        yield node.end_byte, " }"
    elif node.type == "declaration" and parent and parent.type in ("compound_statement", "translation_unit"):
        yield node.end_byte, "" if text_of(node).startswith("extern") else _watches(node)
    elif node.type == "field_declaration_list" and parent and parent.type in _RECORDS:
        yield node.end_byte - 1, _field_visitor(node) if parent.child_by_field_name("name") else ""


def _cannot_hold_probes(node: Node) -> bool:
    """A constexpr function can run no probe, and a goto may not jump past one."""
    is_declared = node.type in ("declaration", "function_definition")
    if is_declared and any(text_of(child) == "constexpr" for child in node.children):
        return True
    return node.type == "function_definition" and any(n.type == "goto_statement" for n in descendants(node))


def _is_statement(node: Node) -> bool:
    parent = node.parent
    in_sequence = parent is not None and parent.type in ("compound_statement", "case_statement")
    runs = node.type.endswith("_statement") or node.type in ("declaration", "for_range_loop")
    return in_sequence and runs and node.type != "case_statement"


def _is_controlled(node: Node) -> bool:
    """Whether this is the body of an `if`, an `else` or a loop."""
    parent = node.parent
    if parent is None or parent.type not in _CONTROL:
        return False
    if parent.type == "else_clause":
        return node == parent.named_children[-1]
    return node in (parent.child_by_field_name("body"), parent.child_by_field_name("consequence"))


def _block_start(owner: Node) -> str:
    """A Scope, and Watches for what the block's owner declares: parameters, or a loop's variable."""
    if owner.type not in ("function_definition", "lambda_expression"):
        return f" {_PROBE}Scope opwalk_scope;{''.join(map(_watches, _header_declarations(owner)))} "
    signature = owner.child_by_field_name("declarator")
    lists = (node for node in descendants(signature) if node.type == "parameter_list") if signature else ()
    first = next(iter(lists), None)
    parameters = [node for node in first.named_children if "variadic" not in node.type] if first else []
    name = _function_name(owner) if owner.type == "function_definition" else "lambda"
    quoted = " ".join(name.replace('"', "").split())
    return f' {_PROBE}Scope opwalk_scope("{quoted}");{"".join(map(_watches, parameters))} '


def _header_declarations(statement: Node) -> Iterator[Node]:
    """As in `for (auto t : v)`, `for (Tensor t = a; ...)` and `if (auto t = f(); ...)`."""
    if statement.type == "for_range_loop":
        yield statement
    elif statement.type in _CONTROL:
        header = statement.child_by_field_name("initializer") or statement.child_by_field_name("condition")
        while header and header.type in ("condition_clause", "init_statement") and header.named_children:
            header = header.named_children[0]
        if header and header.type == "declaration":
            yield header


def _watches(declaration: Node) -> str:
    return "".join(
        f' {_PROBE}Watch opwalk_watch_{name.start_byte}("{text_of(name)}", {text_of(name)}, '
        f"std::is_reference_v<decltype({text_of(name)})>);"
        for name in _declared(declaration)
    )


def _field_visitor(body: Node) -> str:
    fields = [
        text_of(name)
        for member in body.named_children
        if member.type == "field_declaration" and not text_of(member).startswith("static")
        for name in _declared(member)
    ]
    visits = "".join(
        f"if constexpr (!std::is_reference_v<decltype(this->{field})>) "
        f'{_PROBE}visit(opwalk_to, opwalk_name + ".{field}", this->{field}, opwalk_depth); '
        for field in fields
    )
    parameters = f"{_PROBE}Snapshot& opwalk_to, const std::string& opwalk_name, int opwalk_depth"
    return f" public: void opwalk_fields({parameters}) const {{ {visits}}} "


def _declared(declaration: Node) -> Iterator[Node]:
    """The variables that a declaration names. Raw pointers are left out: they own nothing, and may dangle."""
    in_block = declaration.parent is not None and declaration.parent.type == "compound_statement"
    todo = declaration.children_by_field_name("declarator")
    while todo:
        node = todo.pop(0)
        if node.type in _NAMES:
            yield node
        elif node.type in ("reference_declarator", "structured_binding_declarator"):
            todo = [*node.named_children, *todo]
        # In a block, `Tensor b(a);` parses as a function but is nearly always a variable.
        elif node.type in ("init_declarator", "array_declarator", *["function_declarator"] * in_block):
            todo = [*node.children_by_field_name("declarator"), *todo]


def _function_name(definition: Node) -> str:
    signature = next((node for node in descendants(definition) if node.type == "function_declarator"), None)
    name = signature.child_by_field_name("declarator") if signature else None
    return text_of(name) if name else "operator"


def _parse(text: str) -> Node:
    return Parser(cpp_grammar()).parse(text.encode()).root_node
