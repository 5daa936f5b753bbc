#pragma once

#include <exception>

namespace torch {

// Sets the Python exception that matches a C++ one.
void translate_exception_to_python(std::exception_ptr exception);

} // namespace torch

// A C++ exception must not unwind into the interpreter, so every hand-written binding sits between these.
#define HANDLE_TH_ERRORS try {
#define END_HANDLE_TH_ERRORS_RET(failure)                           \
  }                                                                 \
  catch (...) {                                                     \
    torch::translate_exception_to_python(std::current_exception()); \
    return failure;                                                 \
  }
#define END_HANDLE_TH_ERRORS END_HANDLE_TH_ERRORS_RET(nullptr)
