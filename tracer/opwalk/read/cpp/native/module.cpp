// The Python face of the reader; _native.pyi describes it.
#include "body.h"
#include "text.h"

namespace opwalk {
namespace {

// A str with the same offsets, in which a character outside ASCII reads as `?`.
class Ascii {
 public:
  explicit Ascii(const py::str& text) {
    if (PyUnicode_IS_ASCII(text.ptr())) {
      view = text.cast<Text>();
    } else {
      copy_ = text.attr("encode")("ascii", "replace");
      view = copy_.cast<Text>();
    }
  }

  Text view;

 private:
  py::object copy_;
};

struct Walker {
  Walker(py::handle language, py::handle spelling) : grammar(language), spelling(spelling) {}

  Grammar grammar;
  Spelling spelling;
};

py::list split_str(const py::str& text, bool angles) {
  const Ascii ascii(text);
  py::list parts;
  for (Text part : split_commas(ascii.view, angles)) {
    const Py_ssize_t start = part.data() - ascii.view.data();
    PyObject* piece = PyUnicode_Substring(text.ptr(), start, start + part.size());
    if (!piece) {
      throw py::error_already_set();
    }
    parts.append(py::reinterpret_steal<py::object>(piece));
  }
  return parts;
}

} // namespace
} // namespace opwalk

PYBIND11_MODULE(_native, module) {
  using namespace opwalk;

  module.def("closing", [](const py::str& text, size_t start) {
    return static_cast<Py_ssize_t>(closing(Ascii(text).view, start));
  });
  module.def("split_commas", split_str, py::arg("text"), py::kw_only(), py::arg("angles") = true);
  module.def("blank_angles", [](const py::str& text) { return blank_angles(Ascii(text).view); });
  module.def("type_text", [](const py::str& text) { return interned(type_text(Ascii(text).view)); });

  py::class_<Walker>(module, "Walker", py::module_local())
      .def(py::init<py::handle, py::handle>())
      .def(
          "read",
          [](const Walker& walker, py::object root, const py::bytes& source, int first_line,
             py::handle parameters, py::handle template_parameters, int deepest) {
            return BodyReader(walker.spelling, source.cast<Text>(), first_line, deepest)
                .read(Node(walker.grammar, std::move(root)), parameters, template_parameters);
          });

  py::dict codes, traits;
#define OPWALK_CODE(name, number) codes[#name] = number;
#define OPWALK_TRAIT(name, number) traits[#name] = number;
  OPWALK_STEP_CODES(OPWALK_CODE)
  OPWALK_EDGE_TRAITS(OPWALK_TRAIT)
  module.attr("STEP_CODES") = codes;
  module.attr("EDGE_TRAITS") = traits;
}
