#include "python/outline.h"

namespace opwalk::python {
namespace {

// Copies source, leaving only the line breaks of the parts that are cut.
class Copier {
 public:
  explicit Copier(Text source) : source_(source) {}

  void cut(const char* start, const char* end, Text before = "", Text after = "") {
    kept_.append(source_.data(), start)
        .append(before)
        .append(std::count(start, end, '\n'), '\n')
        .append(after);
    source_.remove_prefix(end - source_.data());
  }

  std::string finish() { return kept_.append(source_); }

 private:
  Text source_; // what is left of it
  std::string kept_;
};

// Cuts the annotations and defaults out of a `def`'s header. Returns its `:`, or else the line's end.
const Token* cut_header(const Token* token, Copier& copier) {
  const auto at_end = [&token] { return token->kind == TokenKind::kLineEnd; };
  while (!at_end() && !(token->is("(") && !token->depth)) {
    ++token;
  }
  for (token += !at_end(); token->depth;) {
    if (!token->is(":") && !token->is("=")) {
      ++token;
      continue;
    }
    const char* start = token->text.data();
    // A lambda's own commas do not end the default that it is.
    for (int lambdas = 0; token->depth && (token->depth > 1 || lambdas || !token->is(",")); ++token) {
      lambdas += token->depth > 1 ? 0 : token->is("lambda") - (lambdas && token->is(":"));
    }
    copier.cut(start, token->text.data());
  }
  while (!at_end() && !(token->is(":") && !token->depth)) {
    ++token;
  }
  return token;
}

void cut_table(const Token* token, Copier& copier) {
  while (token->kind != TokenKind::kLineEnd && !(token->is("=") && !token->depth)) {
    ++token;
  }
  if (token->is("=") && token[1].is("{")) {
    const Token* close = token + 2;
    while (close->depth) {
      ++close;
    }
    copier.cut(token[1].end(), close->text.data());
  }
}

} // namespace

std::string outline(Text source, const Tokens& tokens) {
  Copier copier(source);
  for (size_t at = 0; at < tokens.lines.size(); ++at) {
    const Token* first = &tokens.all[tokens.lines[at].first];
    if (!first[first->is("async")].is("def")) {
      cut_table(first, copier);
      continue;
    }
    const Token* colon = cut_header(first, copier);
    at = tokens.suite_end(at) - 1;
    const Token& last = tokens.all[tokens.lines[at].end - 1];
    if (&last > colon) {
      copier.cut(colon->end(), last.end(), "(", ")");
    }
  }
  return copier.finish();
}

std::string without_body(Text code, Text body) {
  Copier copier(code);
  copier.cut(body.data(), body.data() + body.size(), "(", ")");
  return copier.finish();
}

} // namespace opwalk::python
