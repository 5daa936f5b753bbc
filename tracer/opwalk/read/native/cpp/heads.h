// Parses the part of a declaration that stands before its `{` or `;`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cpp/text.h"

namespace opwalk::cpp {

struct Declarator {
  std::string type;
  Text name;
  bool has_default;
};

struct FunctionHead {
  std::string qualifier; // the `Class` of `Class::name`
  std::string name;
  size_t name_offset;
  std::string specialization;
  std::string returns;
  std::string parameter_text;
  std::vector<Text> specifiers;
  std::optional<size_t> initializers_offset; // just past a constructor's `:`
};

// A parameter, field or variable.
Declarator parse_declarator(Text text);

std::vector<Declarator> parse_parameters(Text text);

std::optional<FunctionHead> parse_function_head(Text head);

} // namespace opwalk::cpp
