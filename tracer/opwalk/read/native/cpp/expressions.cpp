#include "cpp/expressions.h"

#include <algorithm>

namespace opwalk::cpp {
namespace {

// `auto b = &a; auto c = &b; ...` must not grow a type without end.
constexpr size_t kLongestPointerType = 1000;

// `MY_CHECK` and `assert`, but not `cudaCheck`.
bool has_one_case(Text name) {
  return std::any_of(name.begin(), name.end(), is_upper) != std::any_of(name.begin(), name.end(), is_lower);
}

} // namespace

Spelling::Spelling(py::handle dialect)
    : role_of(dialect.attr("role_of")),
      is_primitive(dialect.attr("is_primitive")),
      is_readout(dialect.attr("is_readout")),
      clause_text(dialect.attr("clause_text")),
      string_text(dialect.attr("string_text")),
      made_name(dialect.attr("made_name")),
      make_step(dialect.attr("make_step")),
      step_codes(dialect.attr("step_codes")),
      launch_mark(dialect.attr("launch_mark").cast<std::string>()) {}

ExpressionReader::ExpressionReader(const Spelling& spelling, Text source, int first_line, int deepest)
    : spelling_(spelling), levels_left_(deepest), source_(source), first_line_(first_line) {
  for (size_t at = source.find('\n'); at != Text::npos; at = source.find('\n', at + 1)) {
    newlines_.push_back(at);
  }
}

Text ExpressionReader::text(const Node& node) const {
  const size_t start = node.start();
  return source_.substr(start, node.end() - start);
}

std::string ExpressionReader::clause_text(const Node& node) const {
  return spelling_.clause_text(text(node)).cast<std::string>();
}

std::string ExpressionReader::role_of(Text name) const {
  return spelling_.role_of(name).cast<std::string>();
}

bool ExpressionReader::is_primitive(Text type) const {
  return spelling_.is_primitive(type).cast<bool>();
}

bool ExpressionReader::has_code(const Operand& operand, Code code) const {
  return operand.is_step() && steps_[operand.step].code == code;
}

std::string ExpressionReader::type_of(Text written) const {
  std::string type = type_text(written);
  if (type_aliases_.empty()) {
    return type;
  }
  std::string replaced;
  for (size_t at = 0, end; at < type.size(); at = end) {
    end =
        is_word(type[at]) ? std::find_if_not(type.begin() + at, type.end(), is_word) - type.begin() : at + 1;
    const Text token = Text(type).substr(at, end - at);
    const auto alias = at && type[at - 1] == ':' ? type_aliases_.end() : type_aliases_.find(token);
    replaced += alias == type_aliases_.end() ? token : alias->second;
  }
  return replaced;
}

Name ExpressionReader::split_name(Text written) const {
  Name name{bare_name(written)};
  if (contains(written, "<")) {
    const std::string flat = blank_angles(written);
    const size_t start = flat.rfind('<') + 1, end = std::min(flat.rfind('>'), flat.size() - 1);
    if (start < end) {
      for (Text argument : split_commas(written.substr(start, end - start))) {
        std::string type = type_of(argument);
        // A local constant hides any function or type of its name.
        name.template_arguments.push_back(locals_.find(type) ? "?" : std::move(type));
      }
    }
  }
  const size_t separator = name.text.find("::");
  const auto alias = type_aliases_.find(Text(name.text).substr(0, separator));
  if (alias != type_aliases_.end()) {
    name.text.replace(0, separator, alias->second.substr(0, alias->second.find('<')));
  }
  return name;
}

int ExpressionReader::emit(Code code, const Node& node, Name name, Operand subject, Operands operands) {
  const auto row = std::lower_bound(newlines_.begin(), newlines_.end(), node.start()) - newlines_.begin();
  const int line = first_line_ + static_cast<int>(row);
  steps_.push_back(
      {code, line, std::move(name), std::move(subject), std::move(operands), clauses_, context_});
  return static_cast<int>(steps_.size()) - 1;
}

Operand ExpressionReader::value(const Node& node) {
  const Nesting nesting(levels_left_);
  switch (node.kind()) {
    case k_identifier:
      return identifier(node);
    case k_qualified_identifier:
    case k_template_function:
      return emit(Code::NAME, node, split_name(text(node)));
    case k_call_expression:
      return call(node);
    case k_field_expression:
      return field(node);
    case k_compound_literal_expression:
    case k_new_expression:
      return literal_object(node);
    case k_cast_expression:
      return cast(node);
    case k_binary_expression:
      return binary(node);
    case k_unary_expression:
    case k_pointer_expression:
      return unary(node);
    case k_subscript_expression:
      return subscript(node);
    case k_assignment_expression:
      return assignment(node);
    case k_conditional_expression:
      return conditional(node);
    case k_lambda_expression:
    case k_function_definition:
      return lambda(node);
    case k_initializer_list:
      return emit(Code::BRACES, node, {}, {}, arguments(node, 0));
    case k_string_literal:
    case k_concatenated_string:
      return string(node);
    case k_number_literal: {
      const Text written = text(node);
      return contains(written, ".") || contains(written, "e-") ? "double" : "int";
    }
    case k_this:
      return "this";
    case k_true:
    case k_false:
      return "bool";
    case k_null:
      return "nullptr_t";
    case k_char_literal:
      return "char";
    case k_sizeof_expression:
      return "size_t";
    case k_update_expression:
    case k_decltype:
    case k_static_assert_declaration:
      return {};
    default:
      return statement(node) ? Operand() : other(node);
  }
}

// Whatever is not understood, syntax errors included, may still hold calls.
Operand ExpressionReader::other(const Node& node) {
  Operand result;
  for (const Node& child : node.named_children()) {
    result = value(child);
  }
  const Kind kind = node.kind();
  const bool passes_on =
      kind == k_parenthesized_expression || kind == k_comma_expression || kind == k_condition_clause;
  return passes_on ? result : Operand();
}

Operand ExpressionReader::within(int trait, const MaybeNode& node) {
  const int outer = std::exchange(context_, context_ | trait);
  Operand result = node ? value(*node) : Operand();
  context_ = outer;
  return result;
}

Operands ExpressionReader::arguments(const MaybeNode& listed, int trait) {
  const int outer = std::exchange(context_, context_ | trait);
  Operands operands;
  for (const Node& child : listed ? listed->named_children() : Nodes()) {
    operands.push_back(value(child));
  }
  context_ = outer;
  return operands;
}

Operand ExpressionReader::identifier(const Node& node) {
  const Text name = text(node);
  if (Local* local = locals_.find(name)) {
    mentioned_.push_back(local);
    return local->operand;
  }
  if (name == spelling_.launch_mark) {
    return spelling_.launch_mark;
  }
  return type_aliases_.count(name) ? Operand() : emit(Code::NAME, node, {std::string(name)});
}

Operand ExpressionReader::call(const Node& node) {
  const Nodes children = node.named_children();
  const Node &callee = children.at(0), &listed = last(children);
  const Kind kind = callee.kind();
  if (kind == k_field_expression) {
    return method_call(callee, listed);
  }
  const Text written = text(callee);
  if (kind == k_primitive_type) {
    arguments(listed);
    return std::string(written);
  }
  const bool is_name = kind == k_identifier || kind == k_qualified_identifier || kind == k_template_function;
  if (!is_name || locals_.find(written)) {
    Operand subject = value(callee);
    return emit_call(Code::INVOKE, node, {}, std::move(subject), arguments(listed));
  }
  Name name = kind == k_identifier ? Name{std::string(written)} : split_name(written);
  if (const auto alias = type_aliases_.find(name.text); alias != type_aliases_.end()) {
    return construct(node, std::string(alias->second), listed);
  }
  const std::string role = role_of(name.text);
  if (role.empty()) {
    return emit_call(Code::CALL, node, std::move(name), {}, arguments(listed));
  }
  if (role == "identity" || role == "transparent" || role == "cast") {
    const Operands operands = arguments(listed, 0);
    if (role == "cast" && !name.template_arguments.empty() && !contains(name.template_arguments[0], "(")) {
      return name.template_arguments[0];
    }
    return operands.empty() ? Operand() : operands[0];
  }
  if (role == "naming") {
    std::string flat_name;
    for (const Node& part : listed.named_children()) {
      flat_name.append(flat_name.empty() ? "" : "_").append(text(part));
    }
    return emit(Code::NAME, node, {spelling_.made_name(flat_name).cast<std::string>()});
  }
  if (role == "dtypes") {
    computes_ = true;
    arguments(listed, 0);
  } else {
    macro(name.text, listed);
  }
  return {};
}

// A loop, so that `m.def(...).def(...)` may be longer than expressions may nest.
Operand ExpressionReader::method_call(const Node& callee, const Node& listed) {
  std::vector<std::pair<Node, Node>> chain{{callee, listed}};
  Node head = callee.children().at(0);
  while (head.kind() == k_call_expression) {
    const Nodes inner = head.named_children();
    if (inner.at(0).kind() != k_field_expression) {
      break;
    }
    chain.emplace_back(inner[0], last(inner));
    head = inner[0].children().at(0);
  }
  const size_t first_step = steps_.size();
  const int outer = context_;
  Operand subject = within(ARGUMENT, head);
  for (; !chain.empty(); chain.pop_back()) {
    const auto& [access, given] = chain.back();
    const Nodes parts = access.children();
    context_ = chain.size() > 1 ? outer | ARGUMENT : outer;
    subject = pointee(access, parts, std::move(subject));
    Name name = split_name(text(last(parts)));
    if (first_step < steps_.size() && spelling_.is_readout(name.text).cast<bool>()) {
      for (size_t at = first_step; at < steps_.size(); ++at) {
        steps_[at].traits |= CONDITION;
      }
    }
    subject = emit(Code::METHOD, last(parts), std::move(name), std::move(subject), arguments(given));
  }
  return subject;
}

void ExpressionReader::macro(const std::string& name, const Node& listed) {
  if (ends_with(name, "CHECK") && listed.named_children().size() == 1) {
    // A status check around one call, as in `CUDA_CHECK(cudaMemcpy(...))`: that call is the work.
    const Operand checked = arguments(listed, 0).at(0);
    if (has_code(checked, Code::CALL)) {
      steps_[checked.step].traits |= STATEMENT;
    }
  } else {
    arguments(listed, has_one_case(name) ? CHECK : ARGUMENT);
  }
}

int ExpressionReader::emit_call(Code code, const Node& node, Name name, Operand subject, Operands operands) {
  const bool is_launched = !operands.empty() && operands[0].type == spelling_.launch_mark;
  operands.erase(operands.begin(), operands.begin() + is_launched);
  const int step = emit(code, node, std::move(name), std::move(subject), std::move(operands));
  steps_[step].traits |= is_launched ? LAUNCH : 0;
  return step;
}

Operand ExpressionReader::pointee(const Node& access, const Nodes& parts, Operand subject) {
  if (parts.at(1).type() == "->" && subject.is_known()) {
    return emit(Code::POINTEE, access, {}, std::move(subject));
  }
  return subject;
}

Operand ExpressionReader::field(const Node& node) {
  const Nodes parts = node.children();
  const Operand subject = pointee(node, parts, within(ARGUMENT, parts.at(0)));
  return subject.is_known() ? emit(Code::FIELD, last(parts), {std::string(text(last(parts)))}, subject)
                            : Operand();
}

Operand ExpressionReader::construct(const Node& node, const std::string& type, const MaybeNode& listed) {
  Operands operands = arguments(listed);
  return is_primitive(type) ? Operand(type) : emit(Code::CONSTRUCT, node, {type}, {}, std::move(operands));
}

Operand ExpressionReader::literal_object(const Node& node) {
  const MaybeNode named = node.field(f_type), listed = node.field(f_value);
  if (!named) {
    return other(node);
  }
  const std::string type = type_of(text(*named));
  const Operand made = construct(node, type, listed ? listed : node.field(f_arguments));
  return node.kind() == k_new_expression ? type + "*" : made;
}

Operand ExpressionReader::cast(const Node& node) {
  const Nodes children = node.named_children();
  const Operand operand = value(last(children));
  const std::string target = type_of(text(children[0]));
  const bool stays =
      has_code(operand, Code::STRING) || (has_code(operand, Code::NAME) && !is_primitive(target));
  return stays ? operand : target;
}

// Built-in arithmetic calls nothing, so it needs no step.
Operand ExpressionReader::apply(const Node& node, const std::string& sign, Operands operands) {
  const auto any = [&](auto test) { return std::any_of(operands.begin(), operands.end(), test); };
  if (any([](const Operand& operand) { return operand.is_step(); }) ||
      any([this](const Operand& operand) { return operand.is_type() && !is_primitive(operand.type); })) {
    return emit(Code::OPERATOR, node, {sign}, {}, std::move(operands));
  }
  if (any([](const Operand& operand) { return !operand.is_known(); })) {
    return {};
  }
  const std::string& left = operands[0].type;
  if (sign == "[]") {
    return left.substr(0, left.size() - ends_with(left, "*"));
  }
  if (is_among(sign, {"<", ">", "<=", ">=", "==", "!="})) {
    return "bool";
  }
  return any([](const Operand& operand) { return operand.type == "double"; }) ? "double" : left;
}

Operand ExpressionReader::binary(const Node& node) {
  const Nodes parts = node.children();
  if (parts.size() != 3) {
    return other(node);
  }
  Operands operands{value(parts[0]), value(parts[2])}; // braces evaluate from left to right
  const std::string& sign = parts[1].type();
  return is_among(sign, {"&&", "||", "and", "or"}) ? "bool" : apply(parts[1], sign, std::move(operands));
}

Operand ExpressionReader::unary(const Node& node) {
  const Nodes parts = node.children();
  const Operand operand = value(last(parts));
  const std::string& sign = parts[0].type();
  if (sign == "!" || sign == "not") {
    return "bool";
  }
  if (sign == "&") {
    return operand.is_type() && operand.type.size() < kLongestPointerType ? operand.type + "*" : operand;
  }
  if (sign == "*") {
    return operand.is_known() ? emit(Code::POINTEE, node, {}, operand) : Operand();
  }
  return apply(node, sign, {operand});
}

Operand ExpressionReader::subscript(const Node& node) {
  const Nodes children = node.named_children();
  Operands operands{value(children.at(0))};
  for (Operand& index : arguments(last(children))) {
    operands.push_back(std::move(index));
  }
  return apply(node, "[]", std::move(operands));
}

Operand ExpressionReader::assignment(const Node& node) {
  const Nodes parts = node.children();
  if (parts.size() != 3) {
    return other(node);
  }
  const size_t first_target = mentioned_.size();
  const Operand left = value(parts[0]);
  const size_t end_of_targets = mentioned_.size();
  const Operand right = value(parts[2]);
  if (parts[1].type() != "=") {
    return apply(node, parts[1].type(), {left, right});
  }
  for (size_t at = first_target; right.is_step() && at < end_of_targets; ++at) {
    mentioned_[at]->assigned.push_back(right.step);
  }
  return left;
}

Operand ExpressionReader::conditional(const Node& node) {
  const Nodes children = node.named_children();
  const py::tuple outer = clauses_;
  within(CONDITION, children.at(0));
  const std::string condition = clause_text(children[0]);
  Operands arms;
  for (size_t arm = 1; arm < std::min<size_t>(children.size(), 3); ++arm) {
    clauses_ = with_clause(outer, arm == 1 ? kWhen : kOtherwise, condition);
    arms.push_back(value(children[arm]));
  }
  clauses_ = outer;
  return emit(Code::EITHER, node, {}, {}, std::move(arms));
}

Operand ExpressionReader::string(const Node& node) {
  if (context_ & CHECK) {
    return "std::string";
  }
  return emit(Code::STRING, node, {spelling_.string_text(text(node)).cast<std::string>()});
}

} // namespace opwalk::cpp
