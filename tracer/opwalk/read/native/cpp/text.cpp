#include "cpp/text.h"

#include <algorithm>
#include <unordered_set>

namespace opwalk::cpp {
namespace {

const std::unordered_set<Text> kQualifiers = {"const",    "constexpr", "consteval",  "volatile",    "static",
                                              "inline",   "extern",    "virtual",    "explicit",    "friend",
                                              "mutable",  "typename",  "struct",     "class",       "enum",
                                              "register", "template",  "__global__", "thread_local"};

bool is_arrow_or_shift(Text text, size_t at) {
  return (text[at] == '-' && char_at(text, at + 1) == '>') ||
      (text[at] == '<' && char_at(text, at + 1) == '<');
}

bool needs_no_space(char c) {
  return c == '<' || c == '>' || c == ',' || c == ':' || c == '*' || c == '(' || c == ')';
}

Text without_leading_macros(Text type) {
  for (;;) {
    const size_t end = word_end(type, 0);
    if (char_at(type, end) != ' ' || !is_word(char_at(type, end + 1)) ||
        !looks_like_macro(type.substr(0, end))) {
      return type;
    }
    type.remove_prefix(end + 1);
  }
}

} // namespace

size_t closing(Text text, size_t start) {
  const char open = text.at(start);
  const char close = open == '(' ? ')' : open == '{' ? '}' : ']';
  long depth = 0;
  for (size_t at = start; at < text.size(); ++at) {
    if (text[at] == open) {
      ++depth;
    } else if (text[at] == close && --depth == 0) {
      return at;
    }
  }
  return Text::npos;
}

std::vector<Text> split_commas(Text text, bool angles) {
  std::vector<Text> parts;
  long depth = 0, angle_depth = 0;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == ',' && depth <= 0 && !angle_depth) {
      parts.push_back(text.substr(start, at - start));
      start = at + 1;
    } else if (c == '(' || c == '{' || c == '[') {
      ++depth;
    } else if (c == ')' || c == '}' || c == ']') {
      --depth;
    } else if (is_arrow_or_shift(text, at)) {
      ++at;
    } else if ((c == '<' || c == '>') && angles && !depth && char_at(text, at + 1) != '=') {
      angle_depth = std::max(angle_depth + (c == '<' ? 1 : -1), 0L);
    }
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::string blank_angles(Text text) {
  std::string flat(text);
  long depth = 0, parentheses = 0;
  size_t opened = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    // `A<B>=c` closes its list; `a >= b` does not.
    const bool compares =
        char_at(text, at + 1) == '=' && (c == '<' || (c == '>' && is_space(char_at(text, at + 2))));
    if (compares || is_arrow_or_shift(text, at)) {
      ++at;
    } else if (c == '(' || c == ')') {
      parentheses += c == '(' ? 1 : -1;
    } else if (c == '<' && !parentheses && depth++ == 0) {
      opened = at + 1;
    } else if (c == '>' && !parentheses && depth && --depth == 0) {
      std::fill(flat.begin() + opened, flat.begin() + at, ' ');
    }
  }
  return flat;
}

std::string bare_name(Text written) {
  const std::string blanked = blank_angles(written);
  const Text flat = blanked;
  std::string name;
  for (size_t at = 0; at < flat.size();) {
    const size_t end = std::max(word_end(flat, at), at + 1);
    const Text token = flat.substr(at, end - at);
    const size_t next = token == "<" ? flat.find_first_not_of(' ', end) : Text::npos;
    if (char_at(flat, next) == '>') {
      at = next + 1;
      continue;
    }
    if (token != "template" && !is_space(token[0])) {
      name += token;
    }
    at = end;
  }
  return name;
}

bool looks_like_macro(Text word) {
  const size_t underscore = word.find('_');
  return is_upper(char_at(word, 0)) && underscore != Text::npos && underscore + 1 < word.size() &&
      std::none_of(word.begin(), word.begin() + underscore, is_lower);
}

std::string type_text(Text written) {
  std::string type;
  bool spaced = false;
  for (size_t at = 0; at < written.size();) {
    size_t end = std::max(word_end(written, at), at + 1);
    const bool is_linkage = written.substr(at, 2) == "\"0" && char_at(written, word_end(written, end)) == '"';
    if (is_linkage) { // the masked "C" of `extern "C"`
      end = word_end(written, end) + 1;
    }
    const Text token = written.substr(at, end - at);
    if (is_linkage || is_space(token[0]) || token == "&" || (token.size() > 3 && kQualifiers.count(token))) {
      spaced = true;
    } else {
      if (spaced && !type.empty() && !needs_no_space(type.back()) && !needs_no_space(token[0])) {
        type += ' ';
      }
      type += token;
      spaced = false;
    }
    at = end;
  }
  return std::string(without_leading_macros(type));
}

} // namespace opwalk::cpp
