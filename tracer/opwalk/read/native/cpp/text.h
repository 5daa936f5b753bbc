// Brackets, names and types in C++ text that `lexical.clean` has made ASCII and free of comments and strings.
#pragma once

#include <string>
#include <vector>

#include "chars.h"

namespace opwalk::cpp {

// The position of the bracket that closes the one at `start`, or npos.
size_t closing(Text text, size_t start);

// Splits at the commas outside brackets. The preprocessor does not count `<>` as brackets.
std::vector<Text> split_commas(Text text, bool angles = true);

// `text` at the same length, with spaces for what stands between outermost `<` and `>`.
std::string blank_angles(Text text);

// `a<b>::template c<d>` without its spaces, template arguments and `template`: `a::c`.
std::string bare_name(Text written);

// Spelled like `MY_MACRO`.
bool looks_like_macro(Text word);

// A type without what cannot change which function is called: `const Shape &` is `Shape`.
std::string type_text(Text written);

} // namespace opwalk::cpp
