// tree-sitter's nodes. Its wheel exports no C functions, so they are reached through its Python objects.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cpp/text.h"
#include "objects.h"

namespace opwalk::cpp {

// The node types that the reader tells apart, as tree-sitter-cpp names them.
#define OPWALK_KINDS(_)                                                                                      \
  _(abstract_function_declarator)                                                                            \
  _(alias_declaration)                                                                                       \
  _(argument_list)                                                                                           \
  _(array_declarator) _(assignment_expression) _(binary_expression) _(call_expression) _(case_statement)     \
      _(cast_expression) _(catch_clause) _(char_literal) _(comma_expression) _(compound_literal_expression)  \
          _(compound_statement) _(concatenated_string) _(condition_clause) _(conditional_expression)         \
              _(continue_statement) _(declaration) _(decltype) _(expression_statement) _(false)              \
                  _(field_expression) _(for_range_loop) _(for_statement) _(function_declarator)              \
                      _(function_definition) _(identifier) _(if_statement) _(init_declarator)                \
                          _(initializer_list) _(lambda_expression) _(namespace_alias_definition)             \
                              _(new_expression) _(null) _(number_literal) _(parenthesized_expression)        \
                                  _(pointer_declarator) _(pointer_expression) _(primitive_type)              \
                                      _(qualified_identifier) _(return_statement) _(sizeof_expression)       \
                                          _(static_assert_declaration) _(string_literal) _(struct_specifier) \
                                              _(structured_binding_declarator) _(subscript_expression)       \
                                                  _(switch_statement) _(template_function) _(this)           \
                                                      _(throw_statement) _(trailing_return_type) _(true)     \
                                                          _(type_definition) _(unary_expression)             \
                                                              _(update_expression) _(using_declaration)      \
                                                                  _(while_statement)

#define OPWALK_FIELDS(_) \
  _(alternative)         \
  _(arguments)           \
  _(body) _(condition) _(consequence) _(declarator) _(name) _(parameters) _(right) _(type) _(value)

#define OPWALK_KIND(name) k_##name,
#define OPWALK_FIELD(name) f_##name,
enum Kind { OPWALK_KINDS(OPWALK_KIND) k_other };
enum Field { OPWALK_FIELDS(OPWALK_FIELD) };
#undef OPWALK_KIND
#undef OPWALK_FIELD

struct Symbol {
  std::string name;
  Kind kind;
  bool is_named;
};

// What a tree-sitter Language's numbers mean, and the members of its class Node, looked up once.
struct Grammar {
  Grammar(py::handle language, py::handle node_class);

  std::vector<Symbol> symbols; // the last stands for syntax errors
  std::vector<py::object> field_ids;
  py::object kind_id, start_byte, end_byte, children, child_by_field_id, children_by_field_id;
};

class Node {
 public:
  Node(const Grammar& grammar, py::object node);

  Kind kind() const { return symbol_->kind; }
  // For an operator, its sign.
  const std::string& type() const { return symbol_->name; }
  size_t start() const { return number(grammar_->start_byte); }
  size_t end() const { return number(grammar_->end_byte); }
  bool is(const Node& other) const { return node_.equal(other.node_); }

  std::vector<Node> children() const;
  std::vector<Node> named_children() const;
  std::optional<Node> field(Field field) const;
  std::vector<Node> fields(Field field) const;

 private:
  size_t number(py::handle attribute) const;
  py::object call(py::handle method, Field field) const;
  std::vector<Node> wrap(py::handle list, bool named_only) const;

  const Grammar* grammar_;
  py::object node_;
  const Symbol* symbol_;
};

using MaybeNode = std::optional<Node>;
using Nodes = std::vector<Node>;

// Throws when there are none, where `back()` would read outside the vector.
inline const Node& last(const Nodes& nodes) {
  return nodes.at(nodes.size() - 1);
}

} // namespace opwalk::cpp
