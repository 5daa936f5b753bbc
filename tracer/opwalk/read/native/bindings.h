// The C++ reader adds its own functions and classes to the module.
#pragma once

#include "objects.h"

namespace opwalk::cpp {
void define(py::module_& module);
}
