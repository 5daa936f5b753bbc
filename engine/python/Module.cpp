#include <c10/core/GradMode.h>
#include <c10/cuda/CUDAFunctions.h>
#include <python/Exceptions.h>
#include <python/python_values.h>
#include <recorder/Recorder.h>

void torch::translate_exception_to_python(std::exception_ptr exception) {
  try {
    std::rethrow_exception(exception);
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const c10::IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const c10::TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const c10::ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const c10::NotImplementedError& error) {
    PyErr_SetString(PyExc_NotImplementedError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

PYBIND11_MODULE(_C, m) {
  py::register_local_exception_translator(torch::translate_exception_to_python);
  torch::utils::initValueTypes(m);
  THPVariable_initModule(m);

  py::module_ functions = m.def_submodule("_VariableFunctions");
  if (PyModule_AddFunctions(functions.ptr(), torch::autograd::torch_functions_manual) < 0) {
    throw py::error_already_set();
  }
  torch::autograd::initGeneratedBindings(m.attr("TensorBase"), functions);

  m.def("is_grad_enabled", &c10::GradMode::is_enabled);
  m.def("_set_grad_enabled", &c10::GradMode::set_enabled);
  m.def("_cuda_getDeviceCount", &c10::cuda::device_count);
  m.def("_cuda_isEmulated", &c10::cuda::is_emulated);
  m.def("_recorder_start", &c10::recorder::start);
  m.def("_recorder_stop", &c10::recorder::stop);
}
