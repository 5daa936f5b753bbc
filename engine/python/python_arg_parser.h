#pragma once

// Matches a Python call against signatures that are written as strings:
//
//   static PythonArgParser parser({"f(Tensor self, *, Device device=None, bool copy=False)"});
//   PythonArgs r = parser.parse(args, kwargs);
//   r.deviceOptional(1)    // The 1 is a position in the signature, counted from 0. It is not a device.

#include <python/python_variable.h>

namespace torch {

struct FunctionParameter {
  std::string type;
  std::string name;
  // Empty for a required parameter.
  std::string default_value;
  bool keyword_only;

  bool accepts(py::handle object) const;
};

struct FunctionSignature {
  explicit FunctionSignature(const std::string& signature);

  // Fills `values` by position, with null for each default. Returns what is wrong, or "" if all is well.
  std::string bind(PyObject* args, PyObject* kwargs, std::vector<PyObject*>& values) const;

  std::string text;
  std::vector<FunctionParameter> params;
};

// The arguments of one call, by their position in the signature that matched.
struct PythonArgs {
  // Which signature matched.
  int idx;
  const FunctionSignature& signature;
  std::vector<PyObject*> values;

  bool isNone(int i) const { return values[i] == nullptr; }
  PyObject* pyobject(int i) const { return values[i]; }
  at::Tensor tensor(int i) const;
  bool toBool(int i) const;
  int64_t toInt64(int i) const;
  std::optional<at::ScalarType> scalartypeOptional(int i) const;
  std::optional<at::Device> deviceOptional(int i) const;
};

class PythonArgParser {
 public:
  explicit PythonArgParser(std::initializer_list<const char*> signatures)
      : signatures_(signatures.begin(), signatures.end()) {}

  // The first signature that fits wins.
  PythonArgs parse(PyObject* args, PyObject* kwargs) const;

 private:
  std::vector<FunctionSignature> signatures_;
};

} // namespace torch
