// What traits.py and guards.py define. A test compares the numbers.
#pragma once

#include <string>

#include "objects.h"

namespace opwalk {

#define OPWALK_EDGE_TRAITS(_)                                                                               \
  _(RESULT, 1)                                                                                              \
  _(STATEMENT, 2)                                                                                           \
  _(WRITES, 4)                                                                                              \
  _(CONDITION, 8) _(CHECK, 16) _(ARGUMENT, 32) _(EARLY_EXIT, 64) _(LAUNCH, 128) _(LOOP, 256) _(LAMBDA, 512) \
      _(FEEDS_RESULT, 1024)

#define OPWALK_ENUMERATOR(name, number) name = number,
enum Trait { OPWALK_EDGE_TRAITS(OPWALK_ENUMERATOR) };

constexpr char kWhen = '+', kOtherwise = '-', kUnlessReturned = '~';

inline py::tuple with_clause(const py::tuple& outer, char mark, const std::string& condition) {
  return outer + py::make_tuple(mark + condition);
}

} // namespace opwalk
