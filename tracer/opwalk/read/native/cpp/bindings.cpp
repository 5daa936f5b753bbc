// The Python face of the C++ reader; _native.pyi describes it.
#include "bindings.h"

#include "cpp/body.h"
#include "cpp/heads.h"
#include "cpp/marks.h"
#include "cpp/masking.h"
#include "cpp/text.h"

namespace opwalk::cpp {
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
  Walker(py::handle language, py::handle node_class, py::handle spelling)
      : grammar(language, node_class), spelling(spelling) {}

  Grammar grammar;
  Spelling spelling;
};

py::list split_str(const py::str& text, bool angles) {
  const Ascii ascii(text);
  py::list parts;
  for (Text part : split_commas(ascii.view, angles)) {
    const Py_ssize_t start = part.data() - ascii.view.data();
    parts.append(checked(PyUnicode_Substring(text.ptr(), start, start + part.size())));
  }
  return parts;
}

py::list macro_like_words(const py::str& text, const py::set& others) {
  const Ascii ascii(text);
  const bool has_others = !others.empty();
  py::list found;
  for (size_t at = 0; at < ascii.view.size(); ++at) {
    const Text word = word_at(ascii.view, at);
    if (!word.empty() && (is_macro_like(word) || (has_others && others.contains(word)))) {
      found.append(py::make_tuple(word, at));
    }
    at += word.size();
  }
  return found;
}

py::tuple fields_of(const Declarator& declared) {
  return py::make_tuple(declared.type, declared.name, declared.has_default);
}

py::object function_head_fields(const py::str& text) {
  const Ascii ascii(text);
  const auto head = parse_function_head(ascii.view);
  if (!head) {
    return py::none();
  }
  py::list parameters;
  for (const Declarator& parameter : parse_parameters(head->parameter_text)) {
    parameters.append(fields_of(parameter));
  }
  py::set specifiers;
  for (Text specifier : head->specifiers) {
    specifiers.add(specifier);
  }
  const auto initializers = head->initializers_offset;
  return py::make_tuple(
      head->qualifier, head->name, head->name_offset, head->specialization, head->returns,
      parameters, head->parameter_text, specifiers, initializers ? py::cast(*initializers) : py::none());
}

} // namespace

void define(py::module_& module) {
  module.def("mask", [](const py::bytes& source) { return clean(source.cast<Text>()); });
  module.def("closing", [](const py::str& text, size_t start) {
    return static_cast<Py_ssize_t>(closing(Ascii(text).view, start));
  });
  module.def("split_commas", split_str, py::arg("text"), py::kw_only(), py::arg("angles") = true);
  module.def("blank_angles", [](const py::str& text) { return blank_angles(Ascii(text).view); });
  module.def("type_text", [](const py::str& text) { return type_text(Ascii(text).view); });
  module.def("macro_like_words", macro_like_words);
  module.def("next_mark", [](const py::str& text, size_t start, size_t position) {
    const Ascii ascii(text);
    const Mark mark = next_mark(ascii.view, start, position);
    return py::make_tuple(mark.start, static_cast<Py_ssize_t>(mark.at), mark.macro);
  });
  module.def("declarator", [](const py::str& text) { return fields_of(parse_declarator(Ascii(text).view)); });
  module.def("function_head", function_head_fields);

  py::class_<Walker>(module, "Walker", py::module_local())
      .def(py::init<py::handle, py::handle, py::handle>())
      .def(
          "read",
          [](const Walker& walker, py::object root, const py::bytes& source, int first_line,
             py::handle parameters, py::handle template_parameters, int deepest) {
            return BodyReader(walker.spelling, source.cast<Text>(), first_line, deepest)
                .read(Node(walker.grammar, std::move(root)), parameters, template_parameters);
          });

  py::dict codes;
#define OPWALK_CODE(name, number) codes[#name] = number;
  OPWALK_STEP_CODES(OPWALK_CODE)
  module.attr("STEP_CODES") = codes;
}

} // namespace opwalk::cpp
