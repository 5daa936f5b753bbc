#include "cpp/masking.h"

namespace opwalk::cpp {
namespace {

constexpr size_t kLongestDelimiter = 16;
constexpr int kLongestCharacter = 4;

bool continues_a_character(char c) {
  return (c & 0xC0) == 0x80;
}

class Cleaner {
 public:
  explicit Cleaner(Text source) : source_(source) { out_.reserve(source.size()); }

  Cleaned run() {
    while (at_ < source_.size()) {
      const char c = source_[at_];
      const bool is_masked = (c == '/' && comment()) || (c == '"' && string()) ||
          (c == 'R' && raw_string()) || (c == '\'' && character()) || (c == '$' && placeholder());
      if (!is_masked) {
        if (!continues_a_character(c)) {
          out_ += c == '\n' || (c >= ' ' && c <= '~') ? c : ' ';
        }
        ++at_;
      }
    }
    return {std::move(out_), unclosed_line_};
  }

 private:
  // The first `stop` or line break that no backslash escapes, or the end.
  size_t unescaped(size_t at, char stop) const {
    while (at < source_.size() && source_[at] != stop && source_[at] != '\n') {
      at += source_[at] == '\\' ? 2 : 1;
    }
    return std::min(at, source_.size());
  }

  size_t closed_by(Text closer, size_t from) {
    const size_t close = source_.find(closer, from);
    if (close == Text::npos) {
      unclosed_line_ = 1 + std::count(source_.begin(), source_.begin() + at_, '\n');
    }
    return std::min(close, source_.size());
  }

  // A comment or string that continues a directive's lines must go on doing so.
  bool skip_to(size_t end, bool is_comment) {
    const Text skipped = source_.substr(at_, end - at_);
    const bool continues = is_comment || contains(skipped, "\\\n");
    for (auto lines = std::count(skipped.begin(), skipped.end(), '\n'); lines; --lines) {
      out_ += continues ? "\\\n" : "\n";
    }
    at_ += skipped.size();
    return true;
  }

  void mask(Text content) {
    out_ += "\"0";
    for (size_t at = 0; at < content.size(); ++at) {
      if (content[at] == '\\' && char_at(content, at + 1) == '\n') {
        ++at;
      } else {
        out_ += "0123456789abcdef"[content[at] >> 4 & 15];
        out_ += "0123456789abcdef"[content[at] & 15];
      }
    }
    out_ += '"';
  }

  bool comment() {
    const char second = char_at(source_, at_ + 1);
    if (second != '/' && second != '*') {
      return false;
    }
    out_ += ' ';
    return skip_to(second == '*' ? closed_by("*/", at_ + 2) + 2 : unescaped(at_, '\n'), true);
  }

  bool string() {
    const size_t close = unescaped(at_ + 1, '"');
    mask(source_.substr(at_ + 1, close - at_ - 1));
    return skip_to(close + (char_at(source_, close) == '"'), false);
  }

  bool raw_string() {
    if (char_at(source_, at_ + 1) != '"' ||
        !is_among(last_word(source_.substr(0, at_)), {"", "L", "u", "U", "u8"})) {
      return false;
    }
    const Text opening = source_.substr(at_ + 2, kLongestDelimiter + 1);
    const size_t length = opening.find_first_of("()\" \t\n");
    if (char_at(opening, length) != '(') {
      return false;
    }
    const std::string closer = ")" + std::string(opening.substr(0, length)) + '"';
    const size_t start = at_ + length + 3, close = closed_by(closer, start);
    mask(source_.substr(start, close - start));
    return skip_to(close + closer.size(), false);
  }

  bool character() {
    size_t end = at_ + 1;
    for (int count = 0; count < kLongestCharacter && end < source_.size() && !contains("'\n", source_[end]);
         ++count) {
      for (end += source_[end] == '\\' ? 2 : 1; continues_a_character(char_at(source_, end));) {
        ++end;
      }
    }
    if (end == at_ + 1 || char_at(source_, end) != '\'') {
      return false;
    }
    // The `'000'` of `1'000'000` must stay a number's.
    const Text written = source_.substr(at_, end + 1 - at_);
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c); };
    out_ += std::all_of(written.begin() + 1, written.end() - 1, is_plain) ? written : "'?'";
    return skip_to(end + 1, false);
  }

  // A code generator's `${name}`.
  bool placeholder() {
    size_t end = at_ + 2;
    while (is_word(char_at(source_, end)) || char_at(source_, end) == ',') {
      ++end;
    }
    if (char_at(source_, at_ + 1) != '{' || end == at_ + 2 || char_at(source_, end) != '}') {
      return false;
    }
    out_ += ' ';
    return skip_to(end + 1, false);
  }

  Text source_;
  size_t at_ = 0;
  long unclosed_line_ = 0;
  std::string out_;
};

} // namespace

Cleaned clean(Text source) {
  return Cleaner(source).run();
}

} // namespace opwalk::cpp
