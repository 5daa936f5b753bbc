"""Reads one function body: its variables, branches and what it returns."""

import time
from collections.abc import Callable, Iterable
from typing import ClassVar

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser, Tree

from opwalk import limits
from opwalk.guards import OTHERWISE, UNLESS_RETURNED, WHEN, Clauses
from opwalk.read.cpp.expressions import IDENTITIES, ExpressionReader, Local, is_primitive
from opwalk.read.cpp.heads import parse_parameters
from opwalk.read.facts import Body, Operand, Parameter, StepCode
from opwalk.traits import EdgeTrait

_PARSER = Parser(Language(tree_sitter_cpp.language()))
_EXITS = ("return_statement", "continue_statement")
_MAX_CLAUSES = 40
_PIECE = 1024


def read_body(
    braced: str,
    first_line: int,
    parameters: Iterable[Parameter] = (),
    template_parameters: Iterable[str] = (),
) -> Body:
    source = "void f()" + braced
    reader = _BodyReader(source, first_line)
    reader.type_aliases = dict.fromkeys(template_parameters, "?")
    reader.declare_parameters(parameters)
    for top in _parse(source).root_node.named_children:
        reader.value(top.child_by_field_name("body") or top)
    reader.mark_results()
    return Body(reader.steps, reader.traits, reader.computes, tuple(reader.usings), reader.result)


def _parse(source: str) -> Tree:
    """Error recovery can take quadratic time and heeds no signal, so a long body is fed in pieces."""
    data = source.encode("ascii", "replace")
    if len(data) <= _PIECE * 4:
        return _PARSER.parse(data)
    deadline = time.thread_time() + limits.BODY_SECONDS
    tree = _PARSER.parse(lambda at, _: data[at : at + _PIECE] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise TimeoutError
    return tree


class _BodyReader(ExpressionReader):
    def __init__(self, source: str, first_line: int) -> None:
        super().__init__(source, first_line)
        self.usings: list[str] = []
        self.result: Operand = None
        self._returned: list[Local] = []

    def declare_parameters(self, parameters: Iterable[Parameter]) -> None:
        for parameter in parameters:
            self.locals[parameter.name] = Local(self._known(self.type_of(parameter.type)))

    def mark_results(self) -> None:
        for local in self._returned:
            for step in local.assigned:
                self._mark_result(step)
            for step in local.handed_to:
                self.traits[step] |= EdgeTrait.WRITES

    def _mark_result(self, step: Operand) -> None:
        if isinstance(step, int):
            self.traits[step] |= EdgeTrait.RESULT
            code, _, _, subject, arguments, _, _ = self.steps[step]
            if code == StepCode.EITHER:
                for arm in arguments:
                    self._mark_result(arm)
            elif code != StepCode.LAMBDA:
                for operand in (subject, *arguments):
                    if isinstance(operand, int):
                        self.traits[operand] |= EdgeTrait.FEEDS_RESULT

    @staticmethod
    def _known(type_name: str) -> Operand:
        return None if type_name in ("?", "auto", "") or type_name.startswith("decltype") else type_name

    def _block(self, node: Node) -> Operand:
        outer_locals, outer_clauses = self.locals, self.clauses
        self.locals = outer_locals.copy()
        for child in node.named_children:
            self.value(child)
        self.locals, self.clauses = outer_locals, outer_clauses
        return None

    def _expression_statement(self, node: Node) -> Operand:
        first_mention = len(self.mentioned)
        for child in node.named_children:
            step = self.value(child)
            if isinstance(step, int) and child.type == "call_expression":
                self._mark_statement(step)
                for local in self.mentioned[first_mention:]:
                    local.handed_to.append(step)
        return None

    def _mark_statement(self, step: int) -> None:
        """In `sum_out(result, x).div_(n)` both calls are made for their effect."""
        self.traits[step] |= EdgeTrait.STATEMENT
        code, _, name, subject, *_ = self.steps[step]
        if code == StepCode.METHOD and name.endswith("_") and isinstance(subject, int):
            self._mark_statement(subject)

    def _return(self, node: Node) -> Operand:
        first_mention = len(self.mentioned)
        for child in node.named_children:
            result = self.value(child)
            self._mark_result(result)
            self.result = result if self.result is None else self.result
            step = self.steps[result] if isinstance(result, int) else None
            # `return f(x)` does not return x, but `return {x, y}` and `return x.view(...)` as good as do.
            if (
                child.type != "call_expression"
                or not step
                or step[0] != StepCode.CALL
                or "::make_" in step[2]
            ):
                self._returned += self.mentioned[first_mention:]
            else:
                for source in (at for local in self.mentioned[first_mention:] for at in local.assigned):
                    self.traits[source] |= EdgeTrait.FEEDS_RESULT
        return None

    def _if(self, node: Node) -> Operand:
        condition = node.child_by_field_name("condition")
        if condition is None:
            return self.other(node)
        self.within(EdgeTrait.CONDITION, condition)
        text = self.clause_text(condition.child_by_field_name("value") or condition)
        outer = self.clauses
        consequence = node.child_by_field_name("consequence")
        alternative = node.child_by_field_name("alternative")
        exits = _exits(consequence)
        self.clauses = (*outer, WHEN + text)
        self.within(EdgeTrait.EARLY_EXIT if exits and not alternative else 0, consequence)
        later: Clauses = ()
        if alternative:
            self.clauses = (*outer, OTHERWISE + text)
            self.value(alternative)
            later = self.clauses[len(outer) + 1 :] if exits else ()
        self.clauses = (
            (*outer, UNLESS_RETURNED + text, *later) if exits and len(outer) < _MAX_CLAUSES else outer
        )
        return None

    def _switch(self, node: Node) -> Operand:
        condition, body = node.child_by_field_name("condition"), node.child_by_field_name("body")
        if condition is None or body is None:
            return self.other(node)
        self.within(EdgeTrait.CONDITION, condition)
        subject, outer = self.clause_text(condition.child_by_field_name("value") or condition), self.clauses
        tests: list[str] = []
        for case in body.named_children:
            if case.type != "case_statement":
                self.value(case)
                continue
            label = case.child_by_field_name("value")
            tests.append(f"{subject} == {self.clause_text(label) if label else 'default'}")
            if statements := case.named_children[1 if label else 0 :]:
                self.clauses, tests = (*outer, WHEN + " || ".join(tests)), []
                for statement in statements:
                    self.value(statement)
        self.clauses = outer
        return None

    def _loop(self, node: Node) -> Operand:
        self.computes = True
        outer_locals, outer_clauses = self.locals, self.clauses
        self.locals = outer_locals.copy()
        body = node.child_by_field_name("body")
        ranged, declarator = node.child_by_field_name("right"), node.child_by_field_name("declarator")
        if ranged and declarator:
            items = self.within(EdgeTrait.CONDITION, ranged)
            element = None if items is None else self.emit(StepCode.ELEMENT, ranged, "", items)
            self._declare(declarator, self._declared_type(node), element)
        else:
            for child in node.named_children:
                if child != body:
                    self.within(EdgeTrait.CONDITION, child)
        self.within(EdgeTrait.LOOP, body)
        self.locals, self.clauses = outer_locals, outer_clauses
        return None

    def _declared_type(self, node: Node) -> str:
        named = node.child_by_field_name("type")
        if named is not None and named.type == "struct_specifier":
            self.value(named)
            return "?"
        return self.type_of(self.text(named)) if named else "?"

    def _declaration(self, node: Node) -> Operand:
        type_name = self._declared_type(node)
        for declarator in node.children_by_field_name("declarator"):
            initializer = (declarator if declarator.type == "init_declarator" else node).child_by_field_name(
                "value"
            )
            if declarator.type == "function_declarator" and not is_primitive(type_name):
                arguments = self._misread_arguments(declarator.child_by_field_name("parameters"))
                held: Operand = self.emit(StepCode.CONSTRUCT, declarator, type_name, None, arguments)
            elif initializer is None:
                held = (
                    self.construct(declarator, type_name, None) if declarator.type == "identifier" else None
                )
            elif initializer.type in ("argument_list", "initializer_list") and type_name != "auto":
                held = self.construct(declarator, type_name, initializer)
            else:
                held = self.value(initializer)
            self._declare(declarator, type_name, held)
        return None

    def _misread_arguments(self, listed: Node | None) -> tuple[Operand, ...]:
        """Without knowing which names are types, tree-sitter reads `Guard g(f(a), b)` as a prototype."""
        operands: list[Operand] = []
        for parameter in listed.named_children if listed else ():
            named, rest = parameter.child_by_field_name("type"), parameter.child_by_field_name("declarator")
            written = self.text(named or parameter)
            name, template_arguments = self.split_name(written)
            if rest is None and written in self.locals:
                operands.append(self.locals[written].operand)
            elif rest is None:
                operands.append(self.emit(StepCode.NAME, parameter, name, None, (), template_arguments))
            elif rest.type == "abstract_function_declarator" and written not in self.locals:
                inner = self._misread_arguments(rest.child_by_field_name("parameters"))
                if name in IDENTITIES and inner:
                    operands.append(inner[0])
                else:
                    operands.append(
                        self.emit(StepCode.CALL, parameter, name, None, inner, template_arguments)
                    )
                    self.traits[-1] |= EdgeTrait.ARGUMENT
            else:
                operands.append(None)
        return tuple(operands)

    def _declare(self, declarator: Node, type_name: str, held: Operand) -> None:
        pointers = 0
        while declarator.type != "identifier" and declarator.named_child_count:
            if declarator.type == "structured_binding_declarator":
                for position, name in enumerate(declarator.named_children):
                    member = self.emit(StepCode.ELEMENT, name, str(position), held)
                    self._bind(name, member, held)
                return
            pointers += declarator.type in ("pointer_declarator", "array_declarator")
            declarator = declarator.child_by_field_name("declarator") or declarator.named_children[-1]
        declared = self._known(type_name)
        self._bind(declarator, held if declared is None else type_name + "*" * pointers, held)

    def _bind(self, name: Node, operand: Operand, held: Operand) -> None:
        local = self.locals[self.text(name)] = Local(operand)
        if isinstance(held, int):
            local.assigned.append(held)

    def _lambda(self, node: Node) -> Operand:
        """Also reads the methods of a local class: like a lambda's, their calls are the function's own."""
        outer = (self.locals, self.context, self.result)
        self.locals, self.result = self.locals.copy(), None
        self.context = self.context & ~EdgeTrait.ARGUMENT | EdgeTrait.LAMBDA
        first_step = len(self.steps)
        declarator = node.child_by_field_name("declarator")
        listed = declarator.child_by_field_name("parameters") if declarator else None
        if listed:
            self.declare_parameters(parse_parameters(self.text(listed)[1:-1].strip()))
        self.value(node.child_by_field_name("body"))
        result = self.result
        if declarator and (last := declarator.named_children[-1:]) and last[0].type == "trailing_return_type":
            result = self._known(self.type_of(self.text(last[0])[2:])) or result
        self.locals, self.context, self.result = outer
        return self.emit(StepCode.LAMBDA, node, "", result, (first_step,))

    def _alias(self, node: Node) -> Operand:
        name = node.child_by_field_name("name") or node.child_by_field_name("declarator")
        target = node.child_by_field_name("type") or node.named_children[-1]
        if name:
            self.type_aliases[self.text(name)] = self.type_of(self.text(target))[:300]
        return None

    def _using(self, node: Node) -> Operand:
        words = self.text(node).rstrip("; ").split()
        self.usings.append(words[-1].removeprefix("::") + ("::*" if "namespace" in words else ""))
        return None

    def _throw(self, node: Node) -> Operand:
        self.arguments(node, EdgeTrait.CHECK)
        return None

    HANDLERS: ClassVar[dict[str, Callable[..., Operand]]] = {
        **ExpressionReader.HANDLERS,
        "compound_statement": _block,
        "expression_statement": _expression_statement,
        "return_statement": _return,
        "if_statement": _if,
        "switch_statement": _switch,
        **dict.fromkeys(("for_statement", "for_range_loop", "while_statement"), _loop),
        "declaration": _declaration,
        "lambda_expression": _lambda,
        "function_definition": _lambda,
        "alias_declaration": _alias,
        "type_definition": _alias,
        "namespace_alias_definition": _alias,
        "using_declaration": _using,
        "throw_statement": _throw,
        "catch_clause": _throw,
    }


def _exits(statement: Node | None) -> bool:
    while statement is not None and statement.type == "compound_statement" and statement.named_child_count:
        statement = statement.named_child(statement.named_child_count - 1)
    return statement is not None and statement.type in _EXITS
