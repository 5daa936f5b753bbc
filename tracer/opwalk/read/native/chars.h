// Characters, words and spaces in ASCII text. To `char_at`, a position outside the text reads as NUL.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace opwalk {

using Text = std::string_view;

inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r') || (c >= '\x1c' && c <= '\x1f');
}

inline bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

inline bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

inline bool is_letter(char c) {
  return is_upper(c) || is_lower(c);
}

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

inline bool is_word(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

inline char char_at(Text text, size_t at) {
  return at < text.size() ? text[at] : '\0';
}

template <class Part>
bool contains(Text text, const Part& part) {
  return text.find(part) != Text::npos;
}

inline bool is_among(Text text, std::initializer_list<Text> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

inline bool starts_with(Text text, Text start) {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(Text text, Text end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

inline size_t skip_spaces(Text text, size_t at) {
  while (is_space(char_at(text, at))) {
    ++at;
  }
  return at;
}

inline size_t word_end(Text text, size_t at) {
  while (is_word(char_at(text, at))) {
    ++at;
  }
  return at;
}

inline Text word_at(Text text, size_t at) {
  return text.substr(at, word_end(text, at) - at);
}

inline Text last_word(Text text) {
  size_t start = text.size();
  while (is_word(char_at(text, start - 1))) {
    --start;
  }
  return text.substr(start);
}

inline size_t find_word(Text text, Text word, size_t from = 0) {
  size_t at = text.find(word, from);
  while (at != Text::npos && (is_word(char_at(text, at - 1)) || is_word(char_at(text, at + word.size())))) {
    at = text.find(word, at + 1);
  }
  return at;
}

inline Text trim_right(Text text) {
  while (!text.empty() && is_space(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

inline Text trim(Text text) {
  return trim_right(text.substr(skip_spaces(text, 0)));
}

inline std::string without_spaces(Text text) {
  std::string kept(text);
  kept.erase(std::remove_if(kept.begin(), kept.end(), is_space), kept.end());
  return kept;
}

inline std::string on_one_line(Text text) {
  std::string line;
  for (char c : trim(text)) {
    if (!is_space(c) || line.back() != ' ') {
      line += is_space(c) ? ' ' : c;
    }
  }
  return line;
}

} // namespace opwalk
