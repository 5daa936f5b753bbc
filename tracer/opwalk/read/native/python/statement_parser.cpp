#include "python/statement_parser.h"

#include "objects.h"

namespace opwalk::python {

StatementParser::StatementParser(const Tokens& tokens, size_t line, int deepest)
    : ExpressionParser(&tokens.all[tokens.lines.at(line).first], deepest), tokens_(tokens), line_(line) {}

// Past the last line, `next_` stays on that line's end.
void StatementParser::go_to(size_t line) {
  line_ = line;
  next_ = line < tokens_.lines.size() ? &tokens_.all[tokens_.lines[line].first] : &tokens_.all.back();
}

bool StatementParser::continues_with(Text keyword, size_t indent) const {
  return next_->is(keyword) && tokens_.lines[line_].indent == indent;
}

// `match` and `case` are ordinary names, except on a line that opens a block.
bool StatementParser::is_header(Text keyword) const {
  return next_->is(keyword) && tokens_.all[tokens_.lines[line_].end - 1].is(":");
}

void StatementParser::statement(Node& block) {
  const Nesting nesting(levels_left_);
  const Token* first = next_;
  while (next_->is("@")) {
    go_to(line_ + 1);
  }
  const Token& keyword = next_[next_->is("async")];
  if (keyword.is("def")) {
    Node defined = function();
    defined.first = first;
    add(block, std::move(defined));
  } else if (keyword.is("class")) {
    add(block, class_statement());
  } else if (keyword.is("if")) {
    add(block, if_statement());
  } else if (keyword.is("for") || keyword.is("while")) {
    add(block, loop());
  } else if (keyword.is("try")) {
    add(block, try_statement());
  } else if (keyword.is("with")) {
    add(block, with_statement());
  } else if (is_header("match")) {
    add(block, match_statement());
  } else {
    simple_statements(block);
  }
}

void StatementParser::simple_statements(Node& block) {
  do {
    add(block, simple_statement());
  } while (take(";") && next_->kind != TokenKind::kLineEnd);
  if (next_->kind != TokenKind::kLineEnd) {
    fail();
  }
  go_to(line_ + 1);
}

Node StatementParser::simple_statement() {
  Node whole = begin(Form::kOther);
  const bool is_alias = next_->is("type") && next_[1].kind == TokenKind::kName &&
      !is_among(next_[1].text, {"and", "if", "in", "is", "or"}) && (next_[2].is("=") || next_[2].is("["));
  if (take("return")) {
    whole.form = Form::kReturn;
    if (at_expression()) {
      add(whole, expressions());
    }
  } else if (take("raise") || take("assert")) {
    whole.form = Form::kCheck;
    while (at_expression() || take("from")) {
      add(whole, expressions());
    }
  } else if (take("del")) {
    do {
      Node target = expression();
      target.form = Form::kOther; // `del a[i]` does not read `a[i]`
      add(whole, std::move(target));
    } while (take(",") && at_expression());
  } else if (
      is_alias ||
      is_among(next_->text, {"import", "from", "continue", "pass", "break", "global", "nonlocal"})) {
    whole.form = next_->is("continue")             ? Form::kContinue
        : next_->is("import") || next_->is("from") ? Form::kImport
                                                   : Form::kOther;
    while (next_->kind != TokenKind::kLineEnd && !next_->is(";")) {
      ++next_;
    }
  } else {
    return assignment();
  }
  return finish(std::move(whole));
}

// Or an expression on its own.
Node StatementParser::assignment() {
  Node whole = begin(Form::kExpression);
  Node last = expressions();
  if (take(":")) {
    expression();
    whole.form = Form::kAnnotated;
  }
  const Text sign = next_->kind == TokenKind::kSign ? next_->text : Text();
  if (is_among(sign, {"+=", "-=", "*=", "/=", "//=", "%=", "**=", "@=", "&=", "|=", "^=", "<<=", ">>="})) {
    ++next_;
    whole.form = Form::kAugmented;
    whole.word = sign.substr(0, sign.size() - 1);
    add(whole, std::exchange(last, expressions()));
  }
  while (take("=")) {
    whole.form = Form::kAssign;
    add(whole, stored(std::exchange(last, expressions())));
  }
  add(whole, whole.form == Form::kAnnotated ? stored(std::move(last)) : std::move(last));
  return finish(std::move(whole));
}

// From a header's `:` to the end of what it governs.
Node StatementParser::suite() {
  Node block = begin(Form::kBlock);
  expect(":");
  if (next_->kind != TokenKind::kLineEnd) {
    simple_statements(block);
  } else {
    const size_t end = tokens_.suite_end(line_);
    if (end == line_ + 1) {
      fail();
    }
    for (go_to(line_ + 1); line_ < end;) {
      statement(block);
    }
  }
  block.last = &tokens_.all[tokens_.lines.at(line_ - 1).end - 1];
  return block;
}

Node StatementParser::function() {
  Node whole = begin(Form::kFunction);
  take("async");
  expect("def");
  whole.word = name();
  while (next_->kind != TokenKind::kLineEnd && !(next_->is("(") && !next_->depth)) { // type parameters
    ++next_;
  }
  expect("(");
  add(whole, parameters(")"));
  if (take("->")) {
    expression();
  }
  add(whole, suite());
  whole.last = whole.children.back().last;
  return whole;
}

// A local class's methods are not the function's own code.
Node StatementParser::class_statement() {
  Node whole = begin(Form::kClass);
  expect("class");
  whole.word = name();
  go_to(tokens_.suite_end(line_));
  return whole;
}

Node StatementParser::if_statement() {
  const Nesting nesting(levels_left_);
  const size_t indent = tokens_.lines[line_].indent;
  Node whole = begin(Form::kIf);
  ++next_;
  add(whole, expression());
  add(whole, suite());
  if (continues_with("elif", indent)) {
    Node block = begin(Form::kBlock);
    add(block, if_statement());
    block.height = block.children[0].height; // a long chain of `elif` should count once, not twice
    add(whole, std::move(block));
  } else if (continues_with("else", indent) && take("else")) {
    add(whole, suite());
  }
  return whole;
}

Node StatementParser::loop() {
  const size_t indent = tokens_.lines[line_].indent;
  Node whole = begin(Form::kLoop);
  take("async");
  if (!take("while")) {
    expect("for");
    add(whole, targets());
    expect("in");
  }
  add(whole, expressions());
  add(whole, suite());
  if (continues_with("else", indent) && take("else")) {
    add(whole, suite());
  }
  return whole;
}

Node StatementParser::try_statement() {
  const size_t indent = tokens_.lines[line_].indent;
  Node whole = begin(Form::kOther);
  do {
    ++next_;
    if (at_expression()) {
      add(whole, expressions());
    }
    if (take("as")) {
      name();
    }
    add(whole, suite());
  } while (continues_with("except", indent) || continues_with("else", indent) ||
           continues_with("finally", indent));
  return whole;
}

Node StatementParser::with_statement() {
  Node whole = begin(Form::kWith);
  const bool is_async = take("async");
  expect("with");
  // In `with (a as b, c):` the parentheses hold the items; in `with (a).b:` they are an expression's.
  const Token* close = next_ + next_->is("(");
  bool is_generator = false;
  for (; close->depth; ++close) {
    is_generator |= close->depth == 1 && close->is("for");
  }
  const bool is_grouped = !is_generator && close > next_ + 1 && close->is(")") && close[1].is(":");
  next_ += is_grouped;
  do {
    Node item = begin(is_async ? Form::kOther : Form::kItem);
    add(item, expression());
    if (take("as")) {
      add(item, stored(expression()));
    }
    add(whole, std::move(item));
  } while (take(",") && at_expression());
  if (is_grouped) {
    expect(")");
  }
  add(whole, suite());
  return whole;
}

// Patterns call nothing, so only the subject, the guards and the arms are kept.
Node StatementParser::match_statement() {
  Node whole = begin(Form::kOther);
  ++next_;
  add(whole, expressions());
  const size_t end = tokens_.suite_end(line_);
  for (go_to(line_ + 1); line_ < end;) {
    expect("case");
    while (next_->kind != TokenKind::kLineEnd && (next_->depth || !(next_->is(":") || next_->is("if")))) {
      ++next_;
    }
    if (take("if")) {
      add(whole, expression());
    }
    add(whole, suite());
  }
  return whole;
}

} // namespace opwalk::python
