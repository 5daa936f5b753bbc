#include "bindings.h"
#include "traits.h"

PYBIND11_MODULE(_native, module) {
  opwalk::cpp::define(module);

  pybind11::dict traits;
#define OPWALK_TRAIT(name, number) traits[#name] = number;
  OPWALK_EDGE_TRAITS(OPWALK_TRAIT)
  module.attr("EDGE_TRAITS") = traits;
}
