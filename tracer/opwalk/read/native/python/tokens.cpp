#include "python/tokens.h"

#include <utility>

namespace opwalk::python {
namespace {

constexpr size_t kMostBrackets = 200; // as in CPython

bool is_name_part(char c) {
  return is_word(c) || (c & 0x80);
}

bool is_string_prefix(Text word) {
  return word.size() <= 2 && word.find_first_not_of("rRbBuUfFtT") == Text::npos;
}

size_t sign_length(Text rest) {
  const char first = rest[0], second = char_at(rest, 1);
  if (first == '.') {
    return starts_with(rest, "...") ? 3 : 1;
  }
  if (first == second && contains("*/<>", first)) {
    return char_at(rest, 2) == '=' ? 3 : 2;
  }
  return (second == '=' && contains("+-*/%@&|^<>=!:", first)) || (first == '-' && second == '>') ? 2 : 1;
}

class Tokenizer {
 public:
  Tokenizer(Text source, Tokens& tokens) : source_(source), tokens_(tokens) {}

  void run() {
    while (at_ < source_.size()) {
      while (peek() == '\\' && peek(1) == '\n') { // the next line's indentation counts
        ++at_;
        advance();
      }
      size_t indent = 0;
      for (; peek() == ' ' || peek() == '\t' || peek() == '\f'; ++at_) {
        indent = peek() == ' ' ? indent + 1 : peek() == '\t' ? indent / 8 * 8 + 8 : 0;
      }
      const size_t first = tokens_.all.size();
      while (skip_blanks()) {
        token();
      }
      if (!open_.empty()) {
        throw BadSyntax{"a bracket is never closed", open_.back()};
      }
      if (tokens_.all.size() > first) {
        tokens_.lines.push_back({first, tokens_.all.size(), indent});
        add(TokenKind::kLineEnd, at_, line_);
      }
      advance();
    }
  }

 private:
  char peek(size_t ahead = 0) const { return char_at(source_, at_ + ahead); }

  void advance() {
    line_ += peek() == '\n';
    at_ += at_ < source_.size();
  }

  void add(TokenKind kind, size_t start, int first_line) {
    const auto depth = static_cast<unsigned char>(open_.size());
    tokens_.all.push_back({source_.substr(start, at_ - start), first_line, line_, kind, depth});
  }

  void open_bracket() {
    if (open_.size() >= kMostBrackets) {
      throw BadSyntax{"it nests too deeply", line_};
    }
    open_.push_back(line_);
  }

  // False at the end of a logical line.
  bool skip_blanks() {
    for (; at_ < source_.size(); advance()) {
      if (peek() == '#') {
        at_ = std::min(source_.find('\n', at_), source_.size());
      }
      if (peek() == '\\' && peek(1) == '\n') {
        ++at_;
      } else if (at_ == source_.size() || (peek() == '\n' && open_.empty())) {
        return false;
      } else if (!is_space(peek())) {
        return true;
      }
    }
    return false;
  }

  void token() {
    const size_t start = at_;
    const char c = peek();
    if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
      number();
      return;
    }
    while (is_name_part(peek())) {
      ++at_;
    }
    const Text word = source_.substr(start, at_ - start);
    if ((peek() == '"' || peek() == '\'') && is_string_prefix(word)) {
      string(start, word);
    } else if (!word.empty()) {
      add(TokenKind::kName, start, line_);
    } else {
      sign();
    }
  }

  bool is_in_number(bool has_base) const {
    return is_digit(peek()) || contains(has_base ? "_xXabcdefABCDEF" : "_jJ", peek()) ||
        (contains("oO", peek()) && is_digit(peek(1)));
  }

  void number() {
    const size_t start = at_;
    const bool has_base = peek() == '0' && contains("xXbB", peek(1));
    // It stops before a keyword, as in `1if a else 2`, and before the second dot of `1.5.hex()`.
    for (bool has_dot = false; is_in_number(has_base) || (peek() == '.' && !std::exchange(has_dot, true));) {
      ++at_;
    }
    const size_t sign = contains("+-", peek(1));
    if (contains("eE", peek()) && is_digit(peek(1 + sign))) {
      for (at_ += 1 + sign; is_digit(peek()) || contains("_jJ", peek());) {
        ++at_;
      }
    }
    add(TokenKind::kLiteral, start, line_);
  }

  void sign() {
    const size_t start = at_;
    const char c = peek();
    at_ += sign_length(source_.substr(at_));
    if (c == ')' || c == ']' || c == '}') {
      if (open_.empty()) {
        throw BadSyntax{"a bracket closes nothing", line_};
      }
      open_.pop_back();
    }
    add(TokenKind::kSign, start, line_);
    if (c == '(' || c == '[' || c == '{') {
      open_bracket();
    }
  }

  void string(size_t start, Text prefix) {
    const int first_line = line_;
    const Text quote = source_.substr(at_, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
    const bool has_fields = prefix.find_first_of("fFtT") != Text::npos;
    const bool is_raw = prefix.find_first_of("rR") != Text::npos;
    at_ += quote.size();
    if (has_fields) {
      add(TokenKind::kFormatStart, start, line_);
    }
    while (peek() != quote[0] || !starts_with(source_.substr(at_), quote)) {
      if (at_ == source_.size() || (peek() == '\n' && quote.size() == 1)) {
        throw BadSyntax{"a string is never closed", first_line};
      }
      if (has_fields && peek() == '{' && peek(1) != '{') {
        field();
        continue;
      }
      const bool names_a_character = peek() == '\\' && peek(1) == 'N' && peek(2) == '{' && !is_raw;
      const bool is_pair = peek() == '\\' ? !has_fields || peek(1) != '{' : has_fields && peek() == '{';
      at_ += is_pair + names_a_character;
      at_ = std::min(at_, source_.size());
      advance();
    }
    at_ += quote.size();
    if (has_fields) {
      add(TokenKind::kFormatEnd, at_ - quote.size(), line_);
    } else {
      add(TokenKind::kLiteral, start, first_line);
    }
  }

  // `{expression=!r:>{width}}`
  void field() {
    ++at_;
    open_bracket();
    const size_t depth = open_.size();
    while (skip_blanks()) {
      const bool ends =
          peek() == '}' || peek() == ':' || ((peek() == '!' || peek() == '=') && peek(1) != '=');
      if (open_.size() == depth && ends) {
        break;
      }
      token();
      if (open_.size() < depth) {
        throw BadSyntax{"a bracket closes nothing", line_};
      }
    }
    add(TokenKind::kFieldEnd, at_, line_);
    while (peek() != '}') {
      if (at_ == source_.size()) {
        throw BadSyntax{"a formatted string's field is never closed", open_.back()};
      }
      peek() == '{' ? field() : advance();
    }
    ++at_;
    open_.pop_back();
  }

  Text source_;
  Tokens& tokens_;
  size_t at_ = 0;
  int line_ = 1;
  std::vector<int> open_; // the line of each open bracket
};

} // namespace

Tokens::Tokens(Text source) {
  if (const size_t nul = source.find('\0'); nul != Text::npos) {
    throw BadSyntax{
        "it holds a NUL byte", 1 + static_cast<int>(std::count(source.begin(), source.begin() + nul, '\n'))};
  }
  all.reserve(source.size() / 8);
  Tokenizer(source, *this).run();
}

size_t Tokens::suite_end(size_t header) const {
  size_t end = header + 1;
  while (end < lines.size() && lines[end].indent > lines[header].indent) {
    ++end;
  }
  return end;
}

} // namespace opwalk::python
