// Turns tree-sitter's C++ expressions into steps, with local names already replaced.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cpp/locals.h"
#include "cpp/steps.h"
#include "cpp/syntax.h"

namespace opwalk::cpp {

// What the reader leaves to Python, where the framework's names are kept: see dialect.py.
struct Spelling {
  explicit Spelling(py::handle dialect);

  py::object role_of, is_primitive, is_readout, clause_text, string_text, made_name, make_step;
  py::tuple step_codes;
  std::string launch_mark;
};

class ExpressionReader {
 public:
  ExpressionReader(const Spelling& spelling, Text source, int first_line, int deepest);
  virtual ~ExpressionReader() = default;

 protected:
  // False when the node is not a statement or a declaration.
  virtual bool statement(const Node& node) = 0;
  virtual Operand lambda(const Node& node) = 0;

  Operand value(const Node& node);
  Operand within(int trait, const MaybeNode& node);
  Operand other(const Node& node);
  Operands arguments(const MaybeNode& listed, int trait = ARGUMENT);
  Operand construct(const Node& node, const std::string& type, const MaybeNode& listed);
  int emit(Code code, const Node& node, Name name = {}, Operand subject = {}, Operands operands = {});

  Text text(const Node& node) const;
  std::string clause_text(const Node& node) const;
  std::string type_of(Text written) const;
  Name split_name(Text written) const;
  std::string role_of(Text name) const;
  bool is_primitive(Text type) const;
  bool has_code(const Operand& operand, Code code) const;

  const Spelling& spelling_;
  std::vector<Step> steps_;
  Locals locals_;
  std::map<std::string, std::string, std::less<>> type_aliases_;
  std::vector<Local*> mentioned_;
  py::tuple clauses_;
  int context_ = 0;
  bool computes_ = false;
  int levels_left_;

 private:
  Operand identifier(const Node& node);
  Operand call(const Node& node);
  Operand method_call(const Node& callee, const Node& listed);
  void macro(const std::string& name, const Node& listed);
  int emit_call(Code code, const Node& node, Name name, Operand subject, Operands operands);
  Operand pointee(const Node& access, const Nodes& parts, Operand subject);
  Operand field(const Node& node);
  Operand literal_object(const Node& node);
  Operand cast(const Node& node);
  Operand apply(const Node& node, const std::string& sign, Operands operands);
  Operand binary(const Node& node);
  Operand unary(const Node& node);
  Operand subscript(const Node& node);
  Operand assignment(const Node& node);
  Operand conditional(const Node& node);
  Operand string(const Node& node);

  Text source_;
  std::vector<size_t> newlines_;
  int first_line_;
};

} // namespace opwalk::cpp
