// Makes C++ text safe for regular expressions and bracket matching, keeping every line where it was.
#pragma once

#include <string>

#include "chars.h"

namespace opwalk::cpp {

// UTF-8 to ASCII, so that tree-sitter's byte offsets are also string offsets. Comments go, and a string
// becomes `"0` and its contents in hexadecimal, so that no bracket or macro name hides in one.
std::string clean(Text source);

} // namespace opwalk::cpp
