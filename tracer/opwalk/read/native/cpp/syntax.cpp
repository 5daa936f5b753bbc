#include "cpp/syntax.h"

#include <algorithm>

namespace opwalk::cpp {
namespace {

#define OPWALK_NAME(name) #name,
const Text kKindNames[] = {OPWALK_KINDS(OPWALK_NAME)};
const char* const kFieldNames[] = {OPWALK_FIELDS(OPWALK_NAME)};
#undef OPWALK_NAME

py::object property(py::handle owner, const char* name) {
  py::object found = owner.attr(name);
  if (!Py_TYPE(found.ptr())->tp_descr_get) {
    throw py::type_error(std::string("tree-sitter's Node has no property ") + name);
  }
  return found;
}

py::object get(py::handle property, py::handle node) {
  return checked(Py_TYPE(property.ptr())->tp_descr_get(property.ptr(), node.ptr(), nullptr));
}

} // namespace

Grammar::Grammar(py::handle language, py::handle node_class)
    : kind_id(property(node_class, "kind_id")),
      start_byte(property(node_class, "start_byte")),
      end_byte(property(node_class, "end_byte")),
      children(property(node_class, "children")),
      child_by_field_id(node_class.attr("child_by_field_id")),
      children_by_field_id(node_class.attr("children_by_field_id")) {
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
  const size_t value = PyLong_AsSize_t(get(attribute, node_).ptr());
  if (value == static_cast<size_t>(-1)) {
    throw py::error_already_set();
  }
  return value;
}

py::object Node::call(py::handle method, Field field) const {
  PyObject* const arguments[] = {node_.ptr(), grammar_->field_ids[field].ptr()};
  return checked(PyObject_Vectorcall(method.ptr(), arguments, 2, nullptr));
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
  return wrap(get(grammar_->children, node_), false);
}

Nodes Node::named_children() const {
  return wrap(get(grammar_->children, node_), true);
}

MaybeNode Node::field(Field field) const {
  py::object child = call(grammar_->child_by_field_id, field);
  return child.is_none() ? MaybeNode() : Node(*grammar_, std::move(child));
}

Nodes Node::fields(Field field) const {
  return wrap(call(grammar_->children_by_field_id, field), false);
}

} // namespace opwalk::cpp
