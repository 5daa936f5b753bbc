#pragma once

#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>

// Nothing to do with the dispatcher: these switch on a dtype, and run a lambda in which `scalar_t` is the
// matching C++ type. The lambda is compiled once for each case.

#define AT_DISPATCH_CASE(enum_type, type, ...) \
  case enum_type: {                            \
    using scalar_t = type;                     \
    return __VA_ARGS__();                      \
  }

#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                                                         \
  [&] {                                                                                             \
    switch (TYPE) {                                                                                 \
      __VA_ARGS__                                                                                   \
      default:                                                                                      \
        throw c10::NotImplementedError(c10::str('"', NAME, "\" not implemented for '", TYPE, "'")); \
    }                                                                                               \
  }()

#define AT_DISPATCH_CASE_FLOATING_TYPES(...)                    \
  AT_DISPATCH_CASE(at::ScalarType::Double, double, __VA_ARGS__) \
  AT_DISPATCH_CASE(at::ScalarType::Float, float, __VA_ARGS__)

#define AT_DISPATCH_CASE_ALL_TYPES(...)                        \
  AT_DISPATCH_CASE(at::ScalarType::Long, int64_t, __VA_ARGS__) \
  AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

#define AT_DISPATCH_FLOATING_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))

// As in PyTorch, "all" leaves out bool.
#define AT_DISPATCH_ALL_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__))

#define AT_DISPATCH_ALL_TYPES_AND(SCALARTYPE, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(                                          \
      TYPE, NAME,                                              \
      AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__)                  \
          AT_DISPATCH_CASE(SCALARTYPE, c10::CppTypeOf<SCALARTYPE>, __VA_ARGS__))
