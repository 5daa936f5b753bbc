// Parses one Python function into a tree.
#pragma once

#include "python/expression_parser.h"

namespace opwalk::python {

class StatementParser : ExpressionParser {
 public:
  // `line` is the logical line of the `def`.
  StatementParser(const Tokens& tokens, size_t line, int deepest);

  Node function();

 private:
  void go_to(size_t line);
  bool continues_with(Text keyword, size_t indent) const;
  bool is_header(Text keyword) const;

  void statement(Node& block);
  void simple_statements(Node& block);
  Node simple_statement();
  Node assignment();
  Node suite();
  Node if_statement();
  Node loop();
  Node try_statement();
  Node with_statement();
  Node match_statement();
  Node class_statement();

  const Tokens& tokens_;
  size_t line_;
};

} // namespace opwalk::python
