// A Python function as a tree that tells apart only what the reader does.
#pragma once

#include <vector>

#include "python/tokens.h"

namespace opwalk::python {

enum class Form : char {
  // Expressions
  kName,
  kStored, // a name that is bound here
  kConstant,
  kAttribute, // owner; `word` is the attribute
  kCall, // callee, then arguments and kKeywords
  kKeyword, // value
  kSubscript, // owner, index
  kUnary, // operand; `word` is the sign
  kBinary, // left, right; `word` is the sign
  kEither, // test, if true, if false
  kLambda, // kParameters, expression
  kComprehension, // the `for` and `if` clauses as one kOther, element
  kTuple,
  kList,
  kStarred,
  // Statements
  kExpression,
  kAssign, // targets, then the value
  kAnnotated, // target; nothing is assigned
  kAugmented, // target, value; `word` is the sign without its `=`
  kReturn,
  kContinue,
  kCheck, // `raise` or `assert`
  kImport,
  kIf, // test, kBlock, perhaps a kBlock for `else`
  kWith, // kItems, then a kBlock
  kItem, // manager, perhaps a target
  kLoop,
  kFunction, // kParameters, kBlock; `word` is its name, and `first` is its first decorator's `@`
  kClass, // `word` is its name
  kParameters,
  kParameter, // `word` is its name; a child only spans the annotation
  kRest, // `*args` or `**kwargs`
  kBlock,
  kOther, // of either sort: its children are read in order
};

struct Node {
  Form form;
  const Token* first;
  const Token* last;
  Text word = {};
  std::vector<Node> children = {};
  int height = 1;

  Text text() const { return span(*first, *last); }
  const Node& operator[](size_t at) const { return children.at(at); }
};

} // namespace opwalk::python
