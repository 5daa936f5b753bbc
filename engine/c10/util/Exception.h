#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace c10 {

// Python sees Error as RuntimeError, and each subclass as the exception of the same name.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct IndexError : Error {
  using Error::Error;
};
struct TypeError : Error {
  using Error::Error;
};
struct ValueError : Error {
  using Error::Error;
};
struct NotImplementedError : Error {
  using Error::Error;
};

template <typename... Pieces>
std::string str(const Pieces&... pieces) {
  std::ostringstream text;
  (text << ... << pieces);
  return text.str();
}

// Kept out of line, so that a check costs its caller one comparison.
template <typename ErrorType, typename... Pieces>
[[noreturn]] __attribute__((noinline, cold)) void torchCheckFail(Pieces... pieces) {
  throw ErrorType(str(pieces...));
}

} // namespace c10

#define TORCH_CHECK_WITH(error_type, condition, ...)         \
  do {                                                       \
    if (!(condition)) {                                      \
      ::c10::torchCheckFail<::c10::error_type>(__VA_ARGS__); \
    }                                                        \
  } while (false)

#define TORCH_CHECK(condition, ...) TORCH_CHECK_WITH(Error, condition, __VA_ARGS__)
#define TORCH_CHECK_INDEX(condition, ...) TORCH_CHECK_WITH(IndexError, condition, __VA_ARGS__)
#define TORCH_CHECK_TYPE(condition, ...) TORCH_CHECK_WITH(TypeError, condition, __VA_ARGS__)
#define TORCH_CHECK_VALUE(condition, ...) TORCH_CHECK_WITH(ValueError, condition, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(condition, ...) \
  TORCH_CHECK_WITH(NotImplementedError, condition, __VA_ARGS__)
