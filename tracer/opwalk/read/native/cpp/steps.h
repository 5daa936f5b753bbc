// The reader's output, as read/facts.py defines it. A test compares the numbers.
#pragma once

#include <string>
#include <vector>

#include "cpp/syntax.h"
#include "traits.h"

namespace opwalk::cpp {

#define OPWALK_STEP_CODES(_)                                                                       \
  _(NAME, 0)                                                                                       \
  _(CALL, 1)                                                                                       \
  _(METHOD, 2)                                                                                     \
  _(FIELD, 3) _(INVOKE, 4) _(CONSTRUCT, 5) _(OPERATOR, 6) _(POINTEE, 7) _(ELEMENT, 8) _(BRACES, 9) \
      _(STRING, 10) _(EITHER, 11) _(LAMBDA, 12)

enum class Code { OPWALK_STEP_CODES(OPWALK_ENUMERATOR) };

// What an expression is made from: an earlier step, a type's text, or nothing known.
struct Operand {
  Operand() = default;
  Operand(int step) : step(step) {}
  Operand(std::string type) : type(std::move(type)) {}
  Operand(const char* type) : type(type) {}

  bool is_step() const { return step >= 0; }
  bool is_type() const { return !type.empty(); }
  bool is_known() const { return is_step() || is_type(); }

  int step = -1;
  std::string type;
};

using Operands = std::vector<Operand>;

// A name, and the template arguments of its last part that has some.
struct Name {
  std::string text;
  std::vector<std::string> template_arguments = {};
};

struct Step {
  Code code;
  int line;
  Name name;
  Operand subject;
  Operands arguments;
  py::tuple clauses;
  int traits;
};

} // namespace opwalk::cpp
