// The calls in a Python function, each as an absolute dotted path.
#pragma once

#include <unordered_map>
#include <vector>

#include "python/tree.h"
#include "traits.h"

namespace opwalk::python {

// A tuple of names, as facts.py's PythonPath. Empty when nothing is known.
using Path = py::tuple;

// The names that profile.py and facts.py give a meaning: see read/python/spelling.py.
struct Words {
  explicit Words(py::handle module);

  py::object tensor_parameters, override_hooks, kernel_wrappers, library_calls, operator_methods, clause_text;
  py::object called, super, guessed_tensor;
};

class UseReader {
 public:
  // `module` is a read/python/module.py `Module`, and `owner` a method's class.
  UseReader(const Words& words, py::handle module, Path owner, py::dict locals);

  // The fields of a `Reading`, in order.
  py::tuple read(const Node& function, const Path& first_argument);

 private:
  struct Use {
    Path path;
    int line;
    py::tuple clauses;
    int traits;
    const char* kind;
  };

  void declare(const Node& parameters, bool guess);
  void block(const Node& statements, py::tuple clauses);
  void nested(const Node& function);
  void definition(const Node& function);
  void if_statement(const Node& node);
  void with_item(const Node& item);
  void return_value(const Node& value);
  void assign(const Node& node);
  Path assigned_value(const Node* targets, size_t count, const Node& value);
  void bind(const Node& target, const Path& path);

  Path value(const Node& node, int role);
  void children(const Node& node, int role);
  Path name(const Node& node);
  Path binary(const Node& node, int role);
  Path either(const Node& node, int role);
  Path call(const Node& node, int role, const char* kind = "call");
  void compiled(const Node& node, const Path& path, int line, int role);
  Path passed(const Node& node, int role);
  Path apply(const Node& node, const Path& operand, const std::string& method, int role);

  std::string method_for(Text sign) const;
  std::string clause_text(const Node& test) const;
  bool is_result(const Path& path) const;
  void use(const Path& path, int line, int role, const char* kind);
  void note_registrar(Text name, const Node& node, Text code);

  const Words& words_;
  py::object global_path_, annotated_, imports_;
  Path owner_;
  py::dict locals_, attributes_;
  py::list registrars_;
  std::vector<Use> uses_;
  std::unordered_map<Text, std::vector<size_t>> assigned_; // the uses whose result each name was given
  py::tuple clauses_;
  int context_ = 0;
};

} // namespace opwalk::python
