// The Python face of the Python reader; _native.pyi describes it.
#include "bindings.h"

#include "python/outline.h"
#include "python/statement_parser.h"
#include "python/uses.h"

namespace opwalk::python {
namespace {

class Source {
 public:
  explicit Source(py::bytes code) : code_(std::move(code)), tokens_(code_.cast<Text>()) {}

  py::str outlined() const { return outline(code_.cast<Text>(), tokens_); }

  py::tuple read(
      const Words& words, py::handle module, int line, Path owner, Path first_argument, py::dict locals,
      int deepest) const {
    const auto& lines = tokens_.lines;
    const auto header = std::partition_point(
        lines.begin(), lines.end(), [&](const Line& each) { return tokens_.all[each.end].line < line; });
    const Node function = StatementParser(tokens_, header - lines.begin(), deepest).function();
    return UseReader(words, module, std::move(owner), std::move(locals)).read(function, first_argument);
  }

 private:
  py::bytes code_;
  Tokens tokens_;
};

void raise_syntax_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const BadSyntax& fault) {
    const py::tuple place = py::make_tuple(py::none(), fault.line, py::none(), py::none());
    PyErr_SetObject(PyExc_SyntaxError, py::make_tuple(fault.reason, place).ptr());
  }
}

} // namespace

void define(py::module_& module) {
  py::register_local_exception_translator(raise_syntax_error);
  py::class_<Words>(module, "PythonWords", py::module_local()).def(py::init<py::handle>());
  py::class_<Source>(module, "PythonSource", py::module_local())
      .def(py::init<py::bytes>())
      .def("outline", &Source::outlined)
      .def("read", &Source::read);
}

} // namespace opwalk::python
