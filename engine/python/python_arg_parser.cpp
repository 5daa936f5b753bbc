#include <python/python_arg_parser.h>
#include <python/python_values.h>

namespace torch {

bool FunctionParameter::accepts(py::handle object) const {
  if (type == "Tensor") {
    return THPVariable_Check(object.ptr());
  }
  if (type == "Device") {
    return utils::check_device(object);
  }
  if (type == "ScalarType") {
    return utils::check_dtype(object);
  }
  if (type == "int64_t") {
    return utils::check_int(object);
  }
  if (type == "bool") {
    return PyBool_Check(object.ptr());
  }
  TORCH_CHECK(type == "PyObject*", "unknown parameter type ", type);
  return true;
}

FunctionSignature::FunctionSignature(const std::string& signature) : text(signature) {
  const size_t open = text.find('(');
  std::istringstream list(text.substr(open + 1, text.rfind(')') - open - 1));
  bool keyword_only = false;
  for (std::string item; std::getline(list >> std::ws, item, ',');) {
    if (item == "*") {
      keyword_only = true;
      continue;
    }
    FunctionParameter param{"", "", "", keyword_only};
    std::istringstream words(item);
    std::getline(words, param.type, ' ');
    std::getline(words, param.name, '=');
    std::getline(words, param.default_value);
    params.push_back(param);
  }
}

std::string FunctionSignature::bind(PyObject* args, PyObject* kwargs, std::vector<PyObject*>& values) const {
  values.assign(params.size(), nullptr);
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(args); ++i) {
    if (static_cast<size_t>(i) >= params.size() || params[i].keyword_only) {
      return "too many positional arguments";
    }
    values[i] = PyTuple_GET_ITEM(args, i);
  }
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t cursor = 0; kwargs && PyDict_Next(kwargs, &cursor, &key, &value);) {
    const std::string name = py::str(key);
    const auto param =
        std::find_if(params.begin(), params.end(), [&](const auto& p) { return p.name == name; });
    if (param == params.end()) {
      return "unexpected keyword argument '" + name + "'";
    }
    if (std::exchange(values[param - params.begin()], value)) {
      return "multiple values for argument '" + name + "'";
    }
  }
  for (size_t i = 0; i < params.size(); ++i) {
    const FunctionParameter& param = params[i];
    if (values[i] == Py_None && param.default_value == "None") {
      values[i] = nullptr;
    } else if (!values[i] && param.default_value.empty()) {
      return "missing argument '" + param.name + "'";
    } else if (values[i] && !param.accepts(values[i])) {
      return "argument '" + param.name + "' must be " + param.type + ", not " + Py_TYPE(values[i])->tp_name;
    }
  }
  return "";
}

PythonArgs PythonArgParser::parse(PyObject* args, PyObject* kwargs) const {
  std::string problems;
  std::vector<PyObject*> values;
  for (size_t idx = 0; idx < signatures_.size(); ++idx) {
    const std::string problem = signatures_[idx].bind(args, kwargs, values);
    if (problem.empty()) {
      return {static_cast<int>(idx), signatures_[idx], std::move(values)};
    }
    problems += "\n * " + signatures_[idx].text + ": " + problem;
  }
  throw c10::TypeError("received an invalid combination of arguments:" + problems);
}

at::Tensor PythonArgs::tensor(int i) const {
  return isNone(i) ? at::Tensor() : THPVariable_Unpack(values[i]);
}

bool PythonArgs::toBool(int i) const {
  return isNone(i) ? signature.params[i].default_value == "True" : values[i] == Py_True;
}

int64_t PythonArgs::toInt64(int i) const {
  return utils::unpack_int(values[i]);
}

std::optional<at::ScalarType> PythonArgs::scalartypeOptional(int i) const {
  return isNone(i) ? std::nullopt : std::optional(utils::unpack_dtype(values[i]));
}

std::optional<at::Device> PythonArgs::deviceOptional(int i) const {
  return isNone(i) ? std::nullopt : std::optional(utils::unpack_device(values[i]));
}

} // namespace torch
