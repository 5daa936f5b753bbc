// Parses Python expressions. It accepts some that Python would not, since it only looks for calls.
#pragma once

#include "python/tree.h"

namespace opwalk::python {

class ExpressionParser {
 public:
  ExpressionParser(const Token* start, int deepest)
      : next_(start), deepest_(deepest), levels_left_(deepest) {}

 protected:
  bool take(Text spelled);
  void expect(Text spelled);
  Text name();
  [[noreturn]] void fail() const;
  void add(Node& parent, Node child) const;
  Node begin(Form form, Text word = {}) const { return {form, next_, next_, word}; }
  Node finish(Node node) const;
  bool at_expression() const;
  static Node stored(Node target);

  // With commas, a tuple.
  Node expressions();
  Node expression();
  Node targets();
  Node parameters(Text closer);

  const Token* next_; // never passes its line's kLineEnd
  int deepest_;
  int levels_left_;

 private:
  using Rule = Node (ExpressionParser::*)();

  Node sequence(Rule item);
  Node target();
  Node disjunction();
  Node binary(int weakest);
  Node unary();
  Node primary();
  Node atom();
  Node strings();
  Node display(Form form, Text closer);
  Node comprehension(Node element, const Token* first);
  void call_arguments(Node& call);
  Node slice();
};

} // namespace opwalk::python
