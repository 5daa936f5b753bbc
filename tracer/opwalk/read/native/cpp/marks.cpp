#include "cpp/marks.h"

#include <utility>

namespace opwalk::cpp {
namespace {

size_t skip_lead(Text text, size_t at) {
  for (;;) {
    at = skip_spaces(text, at);
    const Text word = word_at(text, at);
    const size_t colon = skip_spaces(text, at + word.size());
    if (char_at(text, colon) != ':' || char_at(text, colon + 1) == ':' ||
        !is_among(word, {"public", "private", "protected"})) {
      return at;
    }
    at = colon + 1;
  }
}

// The name in a head that holds nothing else, such as `static MY_REGISTER` or `TEST`.
Text lone_macro(Text text, size_t start, size_t opening) {
  const size_t first = word_at(text, start) == "static" ? skip_spaces(text, word_end(text, start)) : start;
  const Text word = word_at(text, first);
  const bool is_capitals = word.size() > 1 && is_upper(word[0]) && !contains(word, '_') &&
      std::none_of(word.begin(), word.end(), is_lower);
  const Text unprefixed = word.substr(std::min(word.find_first_not_of('_'), word.size()));
  const bool is_alone = skip_spaces(text, first + word.size()) == opening;
  return is_alone && (is_capitals || looks_like_macro(unprefixed)) ? word : Text();
}

} // namespace

Mark next_mark(Text text, size_t start, size_t position) {
  start = skip_lead(text, std::min(start, text.size()));
  bool may_be_macro = position <= start;
  for (size_t at = position; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '{' || c == '}' || c == ';') {
      return {start, at, {}};
    }
    if (c == '(') {
      const size_t close = closing(text, at);
      if (close == Text::npos) {
        break;
      }
      if (const Text macro = std::exchange(may_be_macro, false) ? lone_macro(text, start, at) : Text();
          !macro.empty()) {
        return {start, at, macro};
      }
      at = close;
    }
  }
  return {start, Text::npos, {}};
}

bool is_macro_like(Text word) {
  const auto shouts = [word](size_t at) { return at < word.size() && !is_lower(word[at]); };
  if (word[0] != '_') {
    return is_upper(word[0]) && shouts(1);
  }
  return char_at(word, 1) == '_' || (is_upper(char_at(word, 1)) && shouts(2)) || word == "_Pragma";
}

} // namespace opwalk::cpp
