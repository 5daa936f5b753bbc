#include "syntax.h"

#include <algorithm>

namespace opwalk {
namespace {

#define OPWALK_NAME(name) #name,
const Text kKindNames[] = {OPWALK_KINDS(OPWALK_NAME)};
const char* const kFieldNames[] = {OPWALK_FIELDS(OPWALK_NAME)};
#undef OPWALK_NAME

py::object checked(PyObject* result) {
  if (!result) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(result);
}

} // namespace

py::str interned(Text text) {
  PyObject* made = py::str(text.data(), text.size()).release().ptr();
  PyUnicode_InternInPlace(&made);
  return py::reinterpret_steal<py::str>(made);
}

Grammar::Grammar(py::handle language)
    : kind_id(interned("kind_id")),
      start_byte(interned("start_byte")),
      end_byte(interned("end_byte")),
      children(interned("children")),
      child_by_field_id(interned("child_by_field_id")),
      children_by_field_id(interned("children_by_field_id")) {
  for (int id = 0, count = language.attr("node_kind_count").cast<int>(); id < count; ++id) {
    const auto name = language.attr("node_kind_for_id")(id).cast<std::string>();
    const auto known = std::find(std::begin(kKindNames), std::end(kKindNames), name);
    const bool is_named = language.attr("node_kind_is_named")(id).cast<bool>();
    symbols.push_back({name, static_cast<Kind>(known - std::begin(kKindNames)), is_named});
  }
  symbols.push_back({"ERROR", k_other, true});
  for (const char* name : kFieldNames) {
    field_ids.push_back(language.attr("field_id_for_name")(name));
  }
}

Node::Node(const Grammar& grammar, py::object node) : grammar_(&grammar), node_(std::move(node)) {
  symbol_ = &grammar.symbols[std::min(number(grammar.kind_id), grammar.symbols.size() - 1)];
}

size_t Node::number(py::handle attribute) const {
  const size_t value = PyLong_AsSize_t(checked(PyObject_GetAttr(node_.ptr(), attribute.ptr())).ptr());
  if (value == static_cast<size_t>(-1)) {
    throw py::error_already_set();
  }
  return value;
}

py::object Node::call(py::handle method, Field field) const {
  return checked(PyObject_CallMethodOneArg(node_.ptr(), method.ptr(), grammar_->field_ids[field].ptr()));
}

Nodes Node::wrap(py::handle list, bool named_only) const {
  const auto items = list.cast<py::list>();
  Nodes nodes;
  nodes.reserve(items.size());
  for (py::handle item : items) {
    Node child(*grammar_, py::reinterpret_borrow<py::object>(item));
    if (child.symbol_->is_named || !named_only) {
      nodes.push_back(std::move(child));
    }
  }
  return nodes;
}

Nodes Node::children() const {
  return wrap(py::getattr(node_, grammar_->children), false);
}

Nodes Node::named_children() const {
  return wrap(py::getattr(node_, grammar_->children), true);
}

MaybeNode Node::field(Field field) const {
  py::object child = call(grammar_->child_by_field_id, field);
  return child.is_none() ? MaybeNode() : Node(*grammar_, std::move(child));
}

Nodes Node::fields(Field field) const {
  return wrap(call(grammar_->children_by_field_id, field), false);
}

} // namespace opwalk
