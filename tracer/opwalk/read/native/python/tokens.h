// Splits Python source, in UTF-8, into tokens and logical lines.
#pragma once

#include <vector>

#include "chars.h"

namespace opwalk::python {

struct BadSyntax {
  const char* reason;
  int line;
};

// A formatted string is a kFormatStart, the tokens of each field followed by a kFieldEnd, and a kFormatEnd.
enum class TokenKind : char { kName, kLiteral, kSign, kFormatStart, kFieldEnd, kFormatEnd, kLineEnd };

struct Token {
  Text text; // a kLineEnd and a kFieldEnd have none
  int line;
  int end_line;
  TokenKind kind;
  unsigned char depth; // how many brackets are open around it

  bool is(Text spelled) const { return text == spelled && kind != TokenKind::kFormatEnd; }
  const char* end() const { return text.data() + text.size(); }
};

struct Line {
  size_t first; // token
  size_t end; // its kLineEnd
  size_t indent;
};

struct Tokens {
  explicit Tokens(Text source);

  // The line after those that are indented under `header`.
  size_t suite_end(size_t header) const;

  std::vector<Token> all;
  std::vector<Line> lines;
};

inline Text span(const Token& first, const Token& last) {
  return Text(first.text.data(), last.end() - first.text.data());
}

} // namespace opwalk::python
