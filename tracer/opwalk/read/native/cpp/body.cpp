#include "cpp/body.h"

#include <algorithm>

#include "cpp/heads.h"

namespace opwalk::cpp {
namespace {

constexpr size_t kMostClauses = 40, kMostChained = 100;
constexpr size_t kLongestAlias = 300;

Operand known(std::string type) {
  return type == "?" || type == "auto" || starts_with(type, "decltype") ? Operand() : std::move(type);
}

bool exits(MaybeNode statement) {
  while (statement && statement->kind() == k_compound_statement) {
    const Nodes children = statement->named_children();
    statement = children.empty() ? MaybeNode() : children.back();
  }
  return statement && (statement->kind() == k_return_statement || statement->kind() == k_continue_statement);
}

py::object to_python(const std::string& text) {
  return py::str(text);
}

py::object to_python(const Operand& operand) {
  if (operand.is_step()) {
    return py::int_(operand.step);
  }
  return operand.is_type() ? to_python(operand.type) : py::none();
}

template <class Item>
py::tuple to_python(const std::vector<Item>& items) {
  py::tuple made(items.size());
  for (size_t at = 0; at < items.size(); ++at) {
    PyTuple_SET_ITEM(made.ptr(), at, to_python(items[at]).release().ptr());
  }
  return made;
}

// The `if` that is all of an `else`.
MaybeNode chained(const MaybeNode& alternative) {
  const Nodes inside = alternative ? alternative->named_children() : Nodes();
  const bool is_chained = inside.size() == 1 && inside[0].kind() == k_if_statement;
  return is_chained && inside[0].field(f_condition) ? MaybeNode(inside[0]) : std::nullopt;
}

} // namespace

py::tuple BodyReader::read(const Node& root, py::handle parameters, py::handle template_parameters) {
  for (py::handle name : template_parameters) {
    type_aliases_[name.cast<std::string>()] = "?";
  }
  for (py::handle item : parameters) {
    const auto parameter = item.cast<py::tuple>();
    declare_parameter(parameter[1].cast<std::string>(), parameter[0].cast<std::string>());
  }
  for (const Node& top : root.named_children()) {
    value(top.field(f_body).value_or(top));
  }
  mark_returned_locals();

  py::list steps;
  for (const Step& step : steps_) {
    steps.append(spelling_.make_step(
        spelling_.step_codes[static_cast<size_t>(step.code)], step.line, to_python(step.name.text),
        to_python(step.subject), to_python(step.arguments), to_python(step.name.template_arguments),
        step.clauses, step.traits));
  }
  return py::make_tuple(steps, computes_, py::tuple(usings_), to_python(result_));
}

bool BodyReader::statement(const Node& node) {
  switch (node.kind()) {
    case k_compound_statement:
      block(node);
      return true;
    case k_expression_statement:
      expression_statement(node);
      return true;
    case k_return_statement:
      return_statement(node);
      return true;
    case k_if_statement:
      if_statement(node);
      return true;
    case k_switch_statement:
      switch_statement(node);
      return true;
    case k_for_statement:
    case k_for_range_loop:
    case k_while_statement:
      loop(node);
      return true;
    case k_declaration:
      declaration(node);
      return true;
    case k_alias_declaration:
    case k_type_definition:
    case k_namespace_alias_definition:
      alias(node);
      return true;
    case k_using_declaration:
      using_declaration(node);
      return true;
    case k_throw_statement:
    case k_catch_clause:
      arguments(node, CHECK);
      return true;
    default:
      return false;
  }
}

void BodyReader::declare_parameter(Text name, Text type) {
  locals_.declare(name, known(type_of(type)));
}

void BodyReader::mark_returned_locals() {
  for (const Local& local : locals_.all()) {
    if (local.is_returned) {
      for (int step : local.assigned) {
        mark_result(step);
      }
      for (int step : local.handed_to) {
        steps_[step].traits |= WRITES;
      }
    }
  }
}

void BodyReader::mark_result(const Operand& result) {
  for (std::vector<int> pending{result.step}; !pending.empty();) {
    const int at = pending.back();
    pending.pop_back();
    if (at < 0 || steps_[at].traits & RESULT) {
      continue;
    }
    Step& step = steps_[at];
    step.traits |= RESULT;
    const auto feeds = [this](const Operand& operand) {
      if (operand.is_step()) {
        steps_[operand.step].traits |= FEEDS_RESULT;
      }
    };
    if (step.code == Code::EITHER) {
      for (const Operand& arm : step.arguments) {
        pending.push_back(arm.step);
      }
    } else if (step.code != Code::LAMBDA) {
      feeds(step.subject);
      std::for_each(step.arguments.begin(), step.arguments.end(), feeds);
    }
  }
}

void BodyReader::block(const Node& node) {
  const Locals::Scope scope(locals_);
  const py::tuple outer = clauses_;
  for (const Node& child : node.named_children()) {
    value(child);
  }
  clauses_ = outer;
}

void BodyReader::expression_statement(const Node& node) {
  const size_t first_mention = mentioned_.size();
  for (const Node& child : node.named_children()) {
    const int called = value(child).step;
    if (called < 0 || child.kind() != k_call_expression) {
      continue;
    }
    // In `sum_out(result, x).div_(n)` both calls are made for their effect.
    for (int at = called; at >= 0;) {
      Step& step = steps_[at];
      step.traits |= STATEMENT;
      at = step.code == Code::METHOD && ends_with(step.name.text, "_") ? step.subject.step : -1;
    }
    for (size_t at = first_mention; at < mentioned_.size(); ++at) {
      mentioned_[at]->handed_to.push_back(called);
    }
  }
}

void BodyReader::return_statement(const Node& node) {
  const size_t first_mention = mentioned_.size();
  for (const Node& child : node.named_children()) {
    const Operand result = value(child);
    mark_result(result);
    if (!result_.is_known()) {
      result_ = result;
    }
    // `return f(x)` does not return x, but `return {x, y}` and `return x.view(...)` as good as do.
    const bool only_feeds = child.kind() == k_call_expression && has_code(result, Code::CALL) &&
        !contains(steps_[result.step].name.text, "::make_");
    for (size_t at = first_mention; at < mentioned_.size(); ++at) {
      Local& local = *mentioned_[at];
      local.is_returned |= !only_feeds;
      for (; only_feeds && local.feeding < local.assigned.size(); ++local.feeding) {
        steps_[local.assigned[local.feeding]].traits |= FEEDS_RESULT;
      }
    }
  }
}

// Reads an `if` or `switch` condition, and gives its text without the parentheses and any initialiser.
std::string BodyReader::condition_text(const Node& condition) {
  within(CONDITION, condition);
  return clause_text(condition.field(f_value).value_or(condition));
}

// A loop over the arms, since macros make `else if` chains of hundreds.
void BodyReader::if_statement(const Node& node) {
  if (!node.field(f_condition)) {
    other(node);
    return;
  }
  py::tuple after = clauses_; // with the conditions of the first arms, as long as each leaves
  bool all_leave = true;
  for (MaybeNode arm = node; arm;) {
    const std::string test = condition_text(*arm->field(f_condition));
    const py::tuple outer = clauses_;
    const MaybeNode consequence = arm->field(f_consequence), alternative = arm->field(f_alternative);
    const bool leaves = exits(consequence);
    clauses_ = with_clause(outer, kWhen, test);
    within(leaves && !alternative ? EARLY_EXIT : 0, consequence);
    all_leave = all_leave && leaves && outer.size() < kMostClauses;
    if (all_leave) {
      after = with_clause(after, kUnlessReturned, test);
    }
    clauses_ = outer.size() < kMostChained ? with_clause(outer, kOtherwise, test) : outer;
    arm = chained(alternative);
    if (alternative && !arm) {
      value(*alternative);
    }
  }
  clauses_ = after;
}

void BodyReader::switch_statement(const Node& node) {
  const MaybeNode condition = node.field(f_condition), body = node.field(f_body);
  if (!condition || !body) {
    other(node);
    return;
  }
  const std::string subject = condition_text(*condition);
  const py::tuple outer = clauses_;
  std::string tests;
  for (const Node& item : body->named_children()) {
    if (item.kind() != k_case_statement) {
      value(item);
      continue;
    }
    const MaybeNode label = item.field(f_value);
    tests += (tests.empty() ? "" : " || ") + subject + " == " + (label ? clause_text(*label) : "default");
    const Nodes children = item.named_children();
    const size_t first = label.has_value();
    if (first < children.size()) {
      clauses_ = with_clause(outer, kWhen, std::exchange(tests, ""));
    }
    for (size_t at = first; at < children.size(); ++at) {
      value(children[at]);
    }
  }
  clauses_ = outer;
}

void BodyReader::loop(const Node& node) {
  computes_ = true;
  const Locals::Scope scope(locals_);
  const py::tuple outer = clauses_;
  const MaybeNode body = node.field(f_body);
  const MaybeNode ranged = node.field(f_right), declarator = node.field(f_declarator);
  if (ranged && declarator) {
    const Operand items = within(CONDITION, ranged);
    const Operand element = items.is_known() ? emit(Code::ELEMENT, *ranged, {}, items) : Operand();
    declare(*declarator, declared_type(node), element);
  } else {
    for (const Node& child : node.named_children()) {
      if (!body || !child.is(*body)) {
        within(CONDITION, child);
      }
    }
  }
  within(LOOP, body);
  clauses_ = outer;
}

std::string BodyReader::declared_type(const Node& node) {
  const MaybeNode named = node.field(f_type);
  if (named && named->kind() == k_struct_specifier) {
    value(*named);
    return "?";
  }
  return named ? type_of(text(*named)) : "?";
}

void BodyReader::declaration(const Node& node) {
  const std::string type = declared_type(node);
  for (const Node& declarator : node.fields(f_declarator)) {
    const MaybeNode initializer = (declarator.kind() == k_init_declarator ? declarator : node).field(f_value);
    Operand held;
    if (declarator.kind() == k_function_declarator && !is_primitive(type)) {
      held = emit(Code::CONSTRUCT, declarator, {type}, {}, misread_arguments(declarator.field(f_parameters)));
    } else if (!initializer) {
      held = declarator.kind() == k_identifier ? construct(declarator, type, {}) : Operand();
    } else if (
        (initializer->kind() == k_argument_list || initializer->kind() == k_initializer_list) &&
        type != "auto") {
      held = construct(declarator, type, initializer);
    } else {
      held = value(*initializer);
    }
    declare(declarator, type, held);
  }
}

// Without knowing which names are types, tree-sitter reads `Guard g(f(a), b)` as a prototype.
Operands BodyReader::misread_arguments(const MaybeNode& listed) {
  const Nesting nesting(levels_left_);
  Operands operands;
  for (const Node& parameter : listed ? listed->named_children() : Nodes()) {
    const MaybeNode rest = parameter.field(f_declarator);
    const Text written = text(parameter.field(f_type).value_or(parameter));
    const Local* local = locals_.find(written);
    Name name = split_name(written);
    if (!rest) {
      operands.push_back(local ? local->operand : emit(Code::NAME, parameter, std::move(name)));
    } else if (rest->kind() == k_abstract_function_declarator && !local) {
      Operands inner = misread_arguments(rest->field(f_parameters));
      if (!inner.empty() && role_of(name.text) == "identity") {
        operands.push_back(inner[0]);
      } else {
        operands.push_back(emit(Code::CALL, parameter, std::move(name), {}, std::move(inner)));
        steps_.back().traits |= ARGUMENT;
      }
    } else {
      operands.emplace_back();
    }
  }
  return operands;
}

void BodyReader::declare(Node declarator, const std::string& type, const Operand& held) {
  size_t pointers = 0;
  while (declarator.kind() != k_identifier) {
    const Nodes children = declarator.named_children();
    if (children.empty()) {
      break;
    }
    if (declarator.kind() == k_structured_binding_declarator) {
      for (size_t at = 0; at < children.size(); ++at) {
        bind(children[at], emit(Code::ELEMENT, children[at], {std::to_string(at)}, held), held);
      }
      return;
    }
    pointers += declarator.kind() == k_pointer_declarator || declarator.kind() == k_array_declarator;
    declarator = declarator.field(f_declarator).value_or(children.back());
  }
  bind(declarator, known(type).is_known() ? type + std::string(pointers, '*') : held, held);
}

void BodyReader::bind(const Node& name, Operand operand, const Operand& held) {
  Local& local = locals_.declare(text(name), std::move(operand));
  if (held.is_step()) {
    local.assigned.push_back(held.step);
  }
}

// Also reads the methods of a local class: like a lambda's, their calls are the function's own.
Operand BodyReader::lambda(const Node& node) {
  const Locals::Scope scope(locals_);
  const Operand outer_result = std::exchange(result_, {});
  const int outer_context = std::exchange(context_, (context_ & ~ARGUMENT) | LAMBDA);
  const int first_step = static_cast<int>(steps_.size());
  const MaybeNode declarator = node.field(f_declarator);
  if (const MaybeNode listed = declarator ? declarator->field(f_parameters) : MaybeNode()) {
    const Text parenthesized = text(*listed);
    const Text inside = parenthesized.size() < 2 ? Text() : parenthesized.substr(1, parenthesized.size() - 2);
    for (const Declarator& parameter : parse_parameters(trim(inside))) {
      declare_parameter(parameter.name, parameter.type);
    }
  }
  within(0, node.field(f_body));
  Operand result = std::exchange(result_, outer_result);
  context_ = outer_context;
  const Nodes parts = declarator ? declarator->named_children() : Nodes();
  if (!parts.empty() && parts.back().kind() == k_trailing_return_type) {
    const Text arrowed = text(parts.back());
    const Operand stated = known(type_of(arrowed.substr(std::min<size_t>(arrowed.size(), 2))));
    result = stated.is_known() ? stated : result;
  }
  return emit(Code::LAMBDA, node, {}, std::move(result), Operands(1, first_step));
}

void BodyReader::alias(const Node& node) {
  MaybeNode name = node.field(f_name), target = node.field(f_type);
  if (name || (name = node.field(f_declarator))) {
    const std::string type = type_of(text(target ? *target : last(node.named_children())));
    type_aliases_[std::string(text(*name))] = type.substr(0, kLongestAlias);
  }
}

void BodyReader::using_declaration(const Node& node) {
  const Nodes parts = node.children(), named = node.named_children();
  if (!named.empty()) {
    const std::string name = bare_name(text(named.back()));
    const bool is_directive =
        std::any_of(parts.begin(), parts.end(), [](const Node& part) { return part.type() == "namespace"; });
    usings_.append(name.substr(starts_with(name, "::") ? 2 : 0) + (is_directive ? "::*" : ""));
  }
}

} // namespace opwalk::cpp
