// Reads one function body: its variables, branches and what it returns.
#pragma once

#include "cpp/expressions.h"

namespace opwalk::cpp {

class BodyReader final : public ExpressionReader {
 public:
  using ExpressionReader::ExpressionReader;

  // The fields of a `Body`, in order.
  py::tuple read(const Node& root, py::handle parameters, py::handle template_parameters);

 private:
  bool statement(const Node& node) override;
  Operand lambda(const Node& node) override;

  void block(const Node& node);
  void expression_statement(const Node& node);
  void return_statement(const Node& node);
  void if_statement(const Node& node);
  void switch_statement(const Node& node);
  void loop(const Node& node);
  void declaration(const Node& node);
  void alias(const Node& node);
  void using_declaration(const Node& node);

  std::string condition_text(const Node& condition);
  std::string declared_type(const Node& node);
  Operands misread_arguments(const MaybeNode& listed);
  void declare_parameter(Text name, Text type);
  void declare(Node declarator, const std::string& type, const Operand& held);
  void bind(const Node& name, Operand operand, const Operand& held);
  void mark_result(const Operand& result);
  void mark_returned_locals();

  py::list usings_;
  Operand result_;
};

} // namespace opwalk::cpp
