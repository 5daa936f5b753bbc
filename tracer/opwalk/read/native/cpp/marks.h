// Skips through a whole file to the places that the scanner and the macro expander must look at.
#pragma once

#include "cpp/text.h"

namespace opwalk::cpp {

struct Mark {
  size_t start; // of the declaration, past spaces and access labels
  size_t at; // npos when there is none
  Text macro; // when the mark is a `(`, the name before it
};

// From `position` on, the next `{`, `}` or `;` outside parentheses, or the `(` of what looks like the use of
// a macro at the beginning of the declaration that follows `start`.
Mark next_mark(Text text, size_t start, size_t position);

// Whether a word is spelled as macros usually are, with two leading capitals or underscores.
bool is_macro_like(Text word);

} // namespace opwalk::cpp
