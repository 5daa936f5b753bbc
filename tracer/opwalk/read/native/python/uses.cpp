#include "python/uses.h"

#include "python/outline.h"

namespace opwalk::python {
namespace {

constexpr size_t kLongestPath = 12;
constexpr size_t kMostMakers = 16;
constexpr size_t kMostClauses = 100;

// The role of an operand, given that of the expression that uses it.
int inner(int role) {
  return ARGUMENT | (role & (RESULT | FEEDS_RESULT) ? FEEDS_RESULT : 0) | (role & CONDITION);
}

bool is_name(const Node& node) {
  return node.form == Form::kName || node.form == Form::kStored;
}

// `c` for `a.b.c` or `c`; empty for any other expression.
Text last_name(const Node& node) {
  return is_name(node) || node.form == Form::kAttribute ? node.word : Text();
}

bool has_star(const Node& tuple) {
  const auto is_starred = [](const Node& item) { return item.form == Form::kStarred; };
  return std::any_of(tuple.children.begin(), tuple.children.end(), is_starred);
}

Path as_path(const py::object& maybe) {
  return maybe.is_none() ? Path() : Path(maybe);
}

py::handle last_part(const Path& path) {
  return PyTuple_GET_ITEM(path.ptr(), path.size() - 1);
}

Path extended(const Path& path, py::handle part) {
  if (path.empty()) {
    return path;
  }
  Path longer(path.size() + 1);
  for (size_t at = 0; at < longer.size(); ++at) {
    const py::handle item = at < path.size() ? PyTuple_GET_ITEM(path.ptr(), at) : part;
    PyTuple_SET_ITEM(longer.ptr(), at, item.inc_ref().ptr());
  }
  return longer;
}

bool holds(py::handle container, py::handle item) {
  const int found = PySequence_Contains(container.ptr(), item.ptr());
  if (found < 0) {
    throw py::error_already_set();
  }
  return found;
}

} // namespace

Words::Words(py::handle module)
    : tensor_parameters(module.attr("TENSOR_PARAMETERS")),
      override_hooks(module.attr("OVERRIDE_HOOKS")),
      kernel_wrappers(module.attr("KERNEL_WRAPPERS")),
      library_calls(module.attr("LIBRARY_CALLS")),
      operator_methods(module.attr("OPERATOR_METHODS")),
      clause_text(module.attr("clause_text")),
      called(module.attr("CALLED")),
      super(module.attr("SUPER")),
      guessed_tensor(module.attr("GUESSED_TENSOR")) {}

UseReader::UseReader(const Words& words, py::handle module, Path owner, py::dict locals)
    : words_(words),
      global_path_(module.attr("global_path")),
      annotated_(module.attr("annotated_text")),
      imports_(module.attr("imports_in")),
      owner_(std::move(owner)),
      locals_(checked(PyDict_Copy(locals.ptr()))) {}

py::tuple UseReader::read(const Node& function, const Path& first_argument) {
  const Node& parameters = function[0];
  declare(parameters, true);
  // After a `*`, it is not positional.
  if (!first_argument.empty() && !parameters.children.empty() && parameters[0].first == parameters.first) {
    locals_[interned(parameters[0].word)] = first_argument;
  }
  block(function[1], clauses_);
  py::tuple uses(uses_.size());
  for (size_t at = 0; at < uses_.size(); ++at) {
    const Use& made = uses_[at];
    uses[at] = py::make_tuple(made.path, made.line, made.clauses, made.traits, interned(made.kind));
  }
  return py::make_tuple(uses, attributes_, registrars_, locals_);
}

std::string UseReader::method_for(Text sign) const {
  return words_.operator_methods[interned(sign)].cast<std::string>();
}

std::string UseReader::clause_text(const Node& test) const {
  return words_.clause_text(test.text()).cast<std::string>();
}

bool UseReader::is_result(const Path& path) const {
  return !path.empty() && last_part(path).equal(words_.called);
}

void UseReader::use(const Path& path, int line, int role, const char* kind) {
  uses_.push_back({path, line, clauses_, context_ | role, kind});
}

// `name` is the variable that a call's result is assigned to.
void UseReader::note_registrar(Text name, const Node& node, Text code) {
  registrars_.append(py::make_tuple(name, node.first->line, code));
}

void UseReader::declare(const Node& parameters, bool guess) {
  for (const Node& parameter : parameters.children) {
    const py::str name = interned(parameter.word);
    Path path;
    if (parameter.form == Form::kParameter && !parameter.children.empty()) {
      path = as_path(annotated_(parameter[0].text()));
    } else if (parameter.form == Form::kParameter && guess && holds(words_.tensor_parameters, name)) {
      path = py::make_tuple(words_.guessed_tensor);
    }
    locals_[name] = path;
  }
}

void UseReader::block(const Node& statements, py::tuple clauses) {
  const py::tuple outer = std::exchange(clauses_, std::move(clauses));
  children(statements, 0);
  clauses_ = outer;
}

void UseReader::nested(const Node& function) {
  const py::dict outer_locals = std::exchange(locals_, checked(PyDict_Copy(locals_.ptr())));
  const int outer_context = std::exchange(context_, context_ | LAMBDA);
  declare(function[0], false);
  if (function.form == Form::kLambda) {
    value(function[1], STATEMENT);
  } else {
    block(function[1], clauses_);
  }
  locals_ = outer_locals;
  context_ = outer_context;
}

void UseReader::definition(const Node& function) {
  locals_[interned(function.word)] = Path();
  if (function.first->is("@")) {
    note_registrar("", function, without_body(function.text(), function[1].text().substr(1)));
  }
  nested(function);
}

void UseReader::if_statement(const Node& node) {
  value(node[0], CONDITION);
  const std::string test = clause_text(node[0]);
  const Form last = node[1].children.back().form;
  const bool exits = last == Form::kReturn || last == Form::kContinue, has_else = node.children.size() > 2;
  const int outer = std::exchange(context_, context_ | (exits && !has_else ? EARLY_EXIT : 0));
  block(node[1], with_clause(clauses_, kWhen, test));
  context_ = outer;
  if (has_else) {
    block(node[2], with_clause(clauses_, kOtherwise, test));
  }
  if (exits && !contains(test, "torch_function") && clauses_.size() < kMostClauses) {
    clauses_ = with_clause(clauses_, kUnlessReturned, test);
  }
}

void UseReader::with_item(const Node& item) {
  const Path manager = value(item[0], ARGUMENT);
  const Path entered = apply(item[0], manager, "enter", ARGUMENT);
  apply(item[0], manager, "exit", ARGUMENT);
  if (item.children.size() > 1 && is_name(item[1])) {
    locals_[interned(item[1].word)] = entered;
  } else if (item.children.size() > 1) {
    value(item[1], 0);
  }
}

void UseReader::return_value(const Node& returned) {
  value(returned, RESULT);
  const Node* head = &returned;
  while (head->form == Form::kSubscript || head->form == Form::kAttribute || head->form == Form::kCall) {
    head = &(*head)[0];
  }
  if (is_name(*head)) {
    for (size_t at : assigned_[head->word]) {
      uses_[at].traits |= RESULT;
    }
  }
}

void UseReader::assign(const Node& node) {
  const Node &first = node[0], &given = node.children.back();
  const size_t count = node.children.size() - 1;
  if (count == 1 && first.form == Form::kTuple && given.form == Form::kTuple &&
      first.children.size() == given.children.size() && !has_star(first) && !has_star(given)) {
    // Every value is read before any name is bound, as in `a, b = b, a`.
    std::vector<Path> paths;
    for (size_t at = 0; at < first.children.size(); ++at) {
      paths.push_back(assigned_value(&first[at], 1, given[at]));
    }
    for (size_t at = 0; at < paths.size(); ++at) {
      bind(first[at], paths[at]);
    }
    return;
  }
  const Path path = assigned_value(&first, count, given);
  for (size_t at = 0; at < count; ++at) {
    bind(node[at], path);
  }
}

Path UseReader::assigned_value(const Node* targets, size_t count, const Node& given) {
  const size_t first_use = uses_.size();
  const Path path = passed(given, 0);
  if (given.form == Form::kCall && last_name(given[0]) == "Library" && !last_name(*targets).empty()) {
    note_registrar(last_name(*targets), given, given.text());
  }
  const auto note = [this](const Node& target) {
    if (is_name(target)) {
      assigned_[target.word].push_back(uses_.size() - 1);
    }
  };
  for (const Node* target = targets; target < targets + count && uses_.size() > first_use; ++target) {
    note(*target);
    if (target->form == Form::kTuple) {
      std::for_each(target->children.begin(), target->children.end(), note);
    }
  }
  return path;
}

void UseReader::bind(const Node& target, const Path& path) {
  if (is_name(target)) {
    // A name that takes different functions in different branches is told by its references.
    const py::str name = interned(target.word);
    const bool is_rebound = !path.empty() && !is_result(path) && !clauses_.empty() && holds(locals_, name) &&
        py::len(locals_[name]);
    locals_[name] = is_rebound ? Path() : path;
  } else if (target.form == Form::kAttribute && is_name(target[0]) && target[0].word == "self") {
    const py::str name = interned(target.word);
    if (!path.empty() && !holds(attributes_, name)) {
      attributes_[name] = py::make_tuple(path, target.first->line);
    }
  } else if (target.form == Form::kSubscript) {
    apply(target, value(target[0], 0), "setitem", STATEMENT);
  } else {
    children(target, 0);
  }
}

void UseReader::children(const Node& node, int role) {
  heed_signals();
  for (const Node& child : node.children) {
    value(child, role);
  }
}

// Reads a statement or an expression. The parser has bounded the depth of this recursion.
Path UseReader::value(const Node& node, int role) {
  switch (node.form) {
    case Form::kName:
      return name(node);
    case Form::kStored:
    case Form::kClass:
      locals_[interned(node.word)] = Path();
      break;
    case Form::kConstant:
      break;
    case Form::kAttribute: {
      const Path owner = value(node[0], inner(role));
      return owner.empty() || owner.size() >= kLongestPath ? Path() : extended(owner, interned(node.word));
    }
    case Form::kCall:
      return call(node, role);
    case Form::kSubscript:
      value(node[1], ARGUMENT);
      return apply(node, value(node[0], role), "getitem", role);
    case Form::kUnary:
      return apply(node, value(node[0], inner(role)), node.word == "-" ? "neg" : "invert", role);
    case Form::kBinary:
      return binary(node, role);
    case Form::kEither:
      return either(node, role);
    case Form::kLambda:
      nested(node);
      break;
    case Form::kComprehension:
      value(node[0], CONDITION);
      value(node[1], role);
      break;
    case Form::kExpression:
      value(node[0], STATEMENT);
      break;
    case Form::kAssign:
      assign(node);
      break;
    case Form::kAnnotated:
      bind(node[0], Path());
      break;
    case Form::kAugmented:
      value(node[1], ARGUMENT);
      apply(node, value(node[0], 0), "i" + method_for(node.word), STATEMENT);
      break;
    case Form::kReturn:
      for (const Node& returned : node.children) {
        if (returned.form != Form::kTuple) {
          return_value(returned);
          continue;
        }
        for (const Node& part : returned.children) {
          return_value(part);
        }
      }
      break;
    case Form::kCheck: {
      const int outer = std::exchange(context_, context_ | CHECK);
      children(node, 0);
      context_ = outer;
      break;
    }
    case Form::kImport:
      locals_.attr("update")(imports_(node.text()));
      break;
    case Form::kIf:
      if_statement(node);
      break;
    case Form::kLoop:
      block(node, clauses_);
      break;
    case Form::kItem:
      with_item(node);
      break;
    case Form::kFunction:
      definition(node);
      break;
    default:
      children(node, role);
  }
  return Path();
}

Path UseReader::name(const Node& node) {
  const py::str name = interned(node.word);
  PyObject* local = PyDict_GetItem(locals_.ptr(), name.ptr());
  return local ? py::reinterpret_borrow<Path>(local)
               : as_path(checked(PyObject_CallOneArg(global_path_.ptr(), name.ptr())));
}

Path UseReader::binary(const Node& node, int role) {
  const Path left = value(node[0], inner(role)), right = value(node[1], inner(role));
  const bool is_comparison = is_among(node.word, {"<", "<=", ">", ">="});
  if (node[0].form == Form::kConstant && !is_comparison) {
    return right.empty() ? right : apply(node, right, "r" + method_for(node.word), role);
  }
  return left.empty() ? left : apply(node, left, method_for(node.word), role);
}

Path UseReader::either(const Node& node, int role) {
  value(node[0], CONDITION);
  const std::string test = clause_text(node[0]);
  const py::tuple outer = clauses_;
  clauses_ = with_clause(outer, kWhen, test);
  const Path if_true = passed(node[1], role);
  clauses_ = with_clause(outer, kOtherwise, test);
  const Path if_false = passed(node[2], role);
  clauses_ = outer;
  return is_result(if_true) ? if_true : is_result(if_false) ? if_false : Path();
}

Path UseReader::call(const Node& node, int role, const char* kind) {
  const Node* callee = &node[0];
  const Text called = last_name(*callee);
  const int line = callee->last->end_line;
  const py::str name = interned(called);
  if (holds(words_.override_hooks, name)) {
    return Path();
  }
  if (called == "super" && !owner_.empty()) {
    return extended(owner_, words_.super);
  }
  if (holds(words_.library_calls, callee->form == Form::kCall ? interned(last_name((*callee)[0])) : name)) {
    note_registrar("", node, node.text());
  }
  if (callee->form == Form::kSubscript) {
    // `kernel[grid](...)` launches a Triton kernel.
    callee = &(*callee)[0];
    kind = "launch";
    if (callee->form == Form::kCall && callee->children.size() > 1 && (*callee)[1].form != Form::kKeyword &&
        holds(words_.kernel_wrappers, interned(last_name((*callee)[0])))) {
      callee = &(*callee)[1];
    }
  }
  // `kernel(...).launch(...)` launches a CuTe one.
  const bool launches =
      called == "launch" && callee->form == Form::kAttribute && (*callee)[0].form == Form::kCall;
  const Path path = launches ? extended(call((*callee)[0], role, "launch"), name) : value(*callee, role);
  Path first_argument;
  for (size_t at = 1; at < node.children.size(); ++at) {
    const bool is_keyword = node[at].form == Form::kKeyword;
    const Path argument = passed(is_keyword ? node[at][0] : node[at], inner(role));
    first_argument = at == 1 && !is_keyword ? argument : first_argument;
  }
  if (!path.empty()) {
    use(path, line, role, kind);
  }
  if (called == "compile" && is_result(first_argument)) {
    compiled(node[1], first_argument, line, role);
  }
  return path.size() > kLongestPath ? Path() : extended(path, words_.called);
}

// Compiling a callable object is how its code comes to run. Each branch may have made its own.
void UseReader::compiled(const Node& node, const Path& path, int line, int role) {
  std::vector<size_t> makers = is_name(node) ? assigned_[node.word] : std::vector<size_t>();
  makers.resize(std::min(makers.size(), kMostMakers));
  for (size_t at : makers) {
    const Use made = uses_[at];
    uses_.push_back({extended(made.path, words_.called), line, made.clauses, context_ | role, "call"});
  }
  if (makers.empty()) {
    use(path, line, role, "call");
  }
}

// A value that is stored or handed on, and so may be a function that runs later.
Path UseReader::passed(const Node& node, int role) {
  const Path path = value(node, role);
  if (path.empty() || last_name(node).empty() || holds(path, words_.called) ||
      (is_name(node) && holds(locals_, interned(node.word)))) {
    return path;
  }
  const Text word = node.word;
  if (std::any_of(word.begin(), word.end(), is_lower) && std::none_of(word.begin(), word.end(), is_upper)) {
    use(path, node.first->line, role, "reference");
  }
  return path;
}

// An operator, as a call of the method behind it.
Path UseReader::apply(const Node& node, const Path& operand, const std::string& method, int role) {
  if (operand.empty() || operand.size() >= kLongestPath ||
      !(is_result(operand) || last_part(operand).equal(words_.guessed_tensor))) {
    return Path();
  }
  const Path path = extended(operand, interned("__" + method + "__"));
  use(path, node.first->line, role, "call");
  return extended(path, words_.called);
}

} // namespace opwalk::python
