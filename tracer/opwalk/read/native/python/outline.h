// A module without what Python's own parser would spend most of its time on and nobody would look at.
#pragma once

#include <string>

#include "python/tokens.h"

namespace opwalk::python {

// `source` with every line where it was, but no function bodies, no parameter annotations or defaults, and
// nothing inside an assigned `{...}`.
std::string outline(Text source, const Tokens& tokens);

// `code` with `()` over the lines of `body`, which is a part of it that starts after a `:`.
std::string without_body(Text code, Text body);

} // namespace opwalk::python
