// Brackets and words in C++ text that `lexical.clean` has made ASCII and free of comments and strings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opwalk {

using Text = std::string_view;

inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r') || (c >= '\x1c' && c <= '\x1f');
}

inline bool is_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

inline bool contains(Text text, Text part) {
  return text.find(part) != Text::npos;
}

inline bool starts_with(Text text, Text start) {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(Text text, Text end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

// The position of the bracket that closes the one at `start`, or npos.
size_t closing(Text text, size_t start);

// Splits at the commas outside brackets. The preprocessor does not count `<>` as brackets.
std::vector<Text> split_commas(Text text, bool angles = true);

// `text` at the same length, with spaces for what stands between outermost `<` and `>`.
std::string blank_angles(Text text);

// `a<b>::template c<d>` without its spaces, template arguments and `template`: `a::c`.
std::string bare_name(Text written);

// A type without what cannot change which function is called: `const Tensor &` is `Tensor`.
std::string type_text(Text written);

} // namespace opwalk
