#include "python/expression_parser.h"

#include "objects.h"

namespace opwalk::python {
namespace {

enum Strength { kNone, kOr, kAnd, kNot, kComparison, kBitOr, kBitXor, kBitAnd, kShift, kSum, kProduct };

Strength strength_of(const Token& token) {
  const Text text = token.text;
  if (token.kind == TokenKind::kName) {
    return text == "or"                       ? kOr
        : text == "and"                       ? kAnd
        : is_among(text, {"in", "is", "not"}) ? kComparison
                                              : kNone;
  }
  if (token.kind != TokenKind::kSign) {
    return kNone;
  }
  if (text.size() > 1) {
    return is_among(text, {"==", "!=", "<=", ">="}) ? kComparison
        : is_among(text, {"<<", ">>"})              ? kShift
        : text == "//"                              ? kProduct
                                                    : kNone;
  }
  switch (text[0]) {
    case '<':
    case '>':
      return kComparison;
    case '|':
      return kBitOr;
    case '^':
      return kBitXor;
    case '&':
      return kBitAnd;
    case '+':
    case '-':
      return kSum;
    case '*':
    case '/':
    case '%':
    case '@':
      return kProduct;
    default:
      return kNone;
  }
}

bool ends_an_expression(Text word) {
  return is_among(word, {"and", "as", "async", "else", "for", "from", "if", "in", "is", "or"});
}

} // namespace

bool ExpressionParser::take(Text spelled) {
  const bool is_next = next_->is(spelled);
  next_ += is_next;
  return is_next;
}

void ExpressionParser::expect(Text spelled) {
  if (!take(spelled)) {
    fail();
  }
}

Text ExpressionParser::name() {
  if (next_->kind != TokenKind::kName) {
    fail();
  }
  return next_++->text;
}

void ExpressionParser::fail() const {
  throw BadSyntax{"invalid syntax", next_->line};
}

// `a + b + c + ...` deepens the tree with no recursion here, so heights are checked too.
void ExpressionParser::add(Node& parent, Node child) const {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > deepest_) {
    too_deep();
  }
  if (parent.children.empty()) {
    parent.children.reserve(2);
  }
  parent.children.push_back(std::move(child));
}

Node ExpressionParser::finish(Node node) const {
  node.last = std::max(node.first, next_ - 1);
  return node;
}

bool ExpressionParser::at_expression() const {
  switch (next_->kind) {
    case TokenKind::kName:
      return !ends_an_expression(next_->text);
    case TokenKind::kSign:
      return is_among(next_->text, {"(", "[", "{", "-", "+", "~", "*", "**", "..."});
    default:
      return next_->kind == TokenKind::kLiteral || next_->kind == TokenKind::kFormatStart;
  }
}

Node ExpressionParser::stored(Node target) {
  if (target.form == Form::kName) {
    target.form = Form::kStored;
  } else if (target.form == Form::kTuple || target.form == Form::kList || target.form == Form::kStarred) {
    for (Node& item : target.children) {
      item = stored(std::move(item));
    }
  }
  return target;
}

Node ExpressionParser::sequence(Rule item) {
  Node tuple = begin(Form::kTuple);
  Node first = (this->*item)();
  if (!next_->is(",")) {
    return first;
  }
  add(tuple, std::move(first));
  while (take(",") && (at_expression() || (item == &ExpressionParser::slice && next_->is(":")))) {
    add(tuple, (this->*item)());
  }
  return finish(std::move(tuple));
}

Node ExpressionParser::expressions() {
  return sequence(&ExpressionParser::expression);
}

// What `for` binds, which stops before `in`.
Node ExpressionParser::targets() {
  return stored(sequence(&ExpressionParser::target));
}

Node ExpressionParser::target() {
  take("*");
  return primary();
}

Node ExpressionParser::expression() {
  const Nesting nesting(levels_left_);
  Node whole = begin(Form::kOther);
  if (take("*") || take("**")) {
    whole.form = Form::kStarred;
    add(whole, expression());
  } else if (take("lambda")) {
    whole.form = Form::kLambda;
    add(whole, parameters(":"));
    add(whole, expression());
  } else if (take("yield")) {
    if (take("from") || at_expression()) {
      add(whole, expressions());
    }
  } else {
    Node first = disjunction();
    if (take(":=")) {
      add(whole, stored(std::move(first)));
      add(whole, expression());
    } else if (take("if")) {
      whole.form = Form::kEither;
      add(whole, disjunction());
      add(whole, std::move(first));
      expect("else");
      add(whole, expression());
    } else {
      return first;
    }
  }
  return finish(std::move(whole));
}

Node ExpressionParser::parameters(Text closer) {
  Node listed = begin(Form::kParameters);
  while (!take(closer)) {
    const bool is_rest = take("*") || take("**") || take("/");
    if (next_->kind == TokenKind::kName) {
      Node parameter = begin(is_rest ? Form::kRest : Form::kParameter);
      parameter.word = name();
      if (closer != ":" && take(":")) {
        add(parameter, expression());
      }
      if (take("=")) {
        expression();
      }
      add(listed, std::move(parameter));
    }
    if (!next_->is(closer)) {
      expect(",");
    }
  }
  return finish(std::move(listed));
}

Node ExpressionParser::disjunction() {
  return binary(kOr);
}

Node ExpressionParser::binary(int weakest) {
  const Token* first = next_;
  Node left = begin(Form::kOther);
  if (weakest <= kNot && take("not")) {
    const Nesting nesting(levels_left_);
    add(left, binary(kNot));
    left = finish(std::move(left));
  } else {
    left = unary();
  }
  for (Strength strength; (strength = strength_of(*next_)) >= weakest;) {
    Node joined{Form::kBinary, first, first, next_->text};
    add(joined, std::move(left));
    // `a < b < c` and `a or b or c` are one expression each, and no method of `a`.
    do {
      const Text sign = next_++->text;
      if (sign == "is" || sign == "not") {
        take(sign == "is" ? "not" : "in");
      }
      add(joined, binary(strength + 1));
    } while (strength <= kComparison && strength_of(*next_) == strength);
    const bool has_method = strength > kComparison || is_among(joined.word, {"<", "<=", ">", ">="});
    joined.form = has_method && joined.children.size() == 2 ? Form::kBinary : Form::kOther;
    left = finish(std::move(joined));
  }
  return left;
}

Node ExpressionParser::unary() {
  Node whole = begin(Form::kUnary, next_->text);
  if (take("-") || take("~") || take("+")) {
    const Nesting nesting(levels_left_);
    whole.form = whole.word == "+" ? Form::kOther : Form::kUnary;
    add(whole, unary());
    return finish(std::move(whole));
  }
  Node base = begin(Form::kOther);
  if (take("await")) {
    add(base, primary());
    base = finish(std::move(base));
  } else {
    base = primary();
  }
  if (!take("**")) {
    return base;
  }
  const Nesting nesting(levels_left_);
  whole.form = Form::kBinary;
  whole.word = "**";
  add(whole, std::move(base));
  add(whole, unary());
  return finish(std::move(whole));
}

Node ExpressionParser::primary() {
  const Token* first = next_;
  Node owner = atom();
  while (next_->is(".") || next_->is("(") || next_->is("[")) {
    const char sign = next_++->text[0];
    Node whole{sign == '.' ? Form::kAttribute : sign == '(' ? Form::kCall : Form::kSubscript, first, first};
    add(whole, std::move(owner));
    if (sign == '.') {
      whole.word = name();
    } else if (sign == '(') {
      call_arguments(whole);
    } else {
      add(whole, sequence(&ExpressionParser::slice));
      expect("]");
    }
    owner = finish(std::move(whole));
  }
  return owner;
}

void ExpressionParser::call_arguments(Node& call) {
  while (!take(")")) {
    Node keyword = begin(Form::kKeyword);
    const bool is_named = next_->kind == TokenKind::kName && next_[1].is("=");
    next_ += is_named ? 2 : 0;
    if (is_named || take("**")) {
      add(keyword, expression());
      add(call, std::move(keyword));
    } else {
      add(call, comprehension(expression(), keyword.first));
    }
    if (!next_->is(")")) {
      expect(",");
    }
  }
}

Node ExpressionParser::slice() {
  Node bounds = begin(Form::kOther);
  do {
    if (at_expression()) {
      add(bounds, expression());
    }
  } while (take(":"));
  return finish(std::move(bounds));
}

Node ExpressionParser::atom() {
  if (next_->kind == TokenKind::kLiteral || next_->kind == TokenKind::kFormatStart) {
    return strings();
  }
  if (next_->is("(") || next_->is("[") || next_->is("{")) {
    const char sign = next_->text[0];
    return sign == '(' ? display(Form::kTuple, ")")
        : sign == '['  ? display(Form::kList, "]")
                       : display(Form::kOther, "}");
  }
  Node single = begin(Form::kConstant, next_->text);
  if (!take("...") && !is_among(name(), {"None", "True", "False"})) {
    single.form = Form::kName;
  }
  return single;
}

// Adjacent literals, which hold code only in their fields.
Node ExpressionParser::strings() {
  const Nesting nesting(levels_left_);
  Node joined = begin(Form::kConstant);
  while (next_->kind == TokenKind::kLiteral || next_->kind == TokenKind::kFormatStart) {
    if (next_++->kind == TokenKind::kLiteral) {
      continue;
    }
    joined.form = Form::kOther;
    for (; next_->kind != TokenKind::kFormatEnd; ++next_) {
      add(joined, expressions());
      if (next_->kind != TokenKind::kFieldEnd) {
        fail();
      }
    }
    ++next_;
  }
  return finish(std::move(joined));
}

// A tuple, list, set or dictionary, written out or as a comprehension, or else plain parentheses.
Node ExpressionParser::display(Form form, Text closer) {
  Node listed = begin(form);
  ++next_;
  while (!take(closer)) {
    Node item = expression();
    const bool is_key = closer == "}" && take(":");
    if (is_key) {
      add(listed, std::exchange(item, expression()));
    }
    if (next_->is("for") || next_->is("async")) {
      Node made = comprehension(std::move(item), listed.first);
      expect(closer);
      return finish(std::move(made));
    }
    if (form == Form::kTuple && listed.children.empty() && take(")")) {
      return item;
    }
    add(listed, std::move(item));
    if (!next_->is(closer)) {
      expect(",");
    }
  }
  return finish(std::move(listed));
}

// `element` itself when no `for` follows.
Node ExpressionParser::comprehension(Node element, const Token* first) {
  Node clauses = begin(Form::kOther);
  while (take("for") || (take("async") && take("for"))) {
    add(clauses, targets());
    expect("in");
    do {
      add(clauses, disjunction());
    } while (take("if"));
  }
  if (clauses.children.empty()) {
    return element;
  }
  Node whole{Form::kComprehension, first, first};
  add(whole, std::move(clauses));
  add(whole, std::move(element));
  return finish(std::move(whole));
}

} // namespace opwalk::python
