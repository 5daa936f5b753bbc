// Makes C++ text safe for regular expressions and bracket matching, keeping every line where it was.
#pragma once

#include <string>
#include <utility>

#include "chars.h"

namespace opwalk::cpp {

// The text, and the line of a comment or raw string that swallowed the rest of it, or 0.
using Cleaned = std::pair<std::string, long>;

// UTF-8 to ASCII, so that tree-sitter's byte offsets are also string offsets. Comments go, and a string
// becomes `"0` and its contents in hexadecimal, so that no bracket or macro name hides in one.
Cleaned clean(Text source);

} // namespace opwalk::cpp
