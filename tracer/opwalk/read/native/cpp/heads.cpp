#include "cpp/heads.h"

#include <algorithm>

namespace opwalk::cpp {
namespace {

constexpr size_t kLongestDeclarator = 1000;

// The name in `void (*name)(int)` or `int (Class::*name)()`.
std::optional<Text> function_pointer_name(Text declared) {
  const std::string blanked = blank_angles(declared);
  const Text flat = blanked;
  for (size_t open = flat.find('('); open != Text::npos; open = flat.find('(', open + 1)) {
    size_t at = skip_spaces(flat, open + 1);
    while (is_word(char_at(flat, at)) || char_at(flat, at) == ':') {
      ++at;
    }
    if (char_at(flat, at) == '*' || char_at(flat, at) == '&') {
      const size_t start = skip_spaces(flat, at + 1), end = word_end(flat, start);
      if (char_at(flat, skip_spaces(flat, end)) == ')') {
        return declared.substr(start, end - start);
      }
    }
  }
  return {};
}

Text without_bit_width(Text declared) {
  const size_t digits = declared.find_last_not_of("0123456789") + 1;
  const Text before = trim_right(declared.substr(0, digits));
  const bool has_width = digits < declared.size() && ends_with(before, ":");
  return has_width ? trim_right(before.substr(0, before.size() - 1)) : declared;
}

// Whether a type, and not a scope or an expression, can end like this just before a name.
bool ends_a_type(Text before) {
  const size_t last = before.find_last_not_of(" \n\r*&");
  if (last == Text::npos) {
    return false;
  }
  const char c = before[last];
  return last + 1 < before.size() ? is_word(c) || c == '>' || c == '.' : c == '>' || ends_with(before, "...");
}

struct OperatorName {
  size_t start; // of the keyword
  size_t opening; // of the parameter list
  std::string name;
};

std::optional<OperatorName> operator_name_at(Text head, size_t start) {
  const size_t first = skip_spaces(head, word_end(head, start));
  const auto run = [&](auto belongs) {
    return std::find_if_not(head.begin() + first, head.end(), belongs) - head.begin();
  };
  size_t end = skip_spaces(head, first + 1) + 1;
  if (char_at(head, first) != '(' || char_at(head, end - 1) != ')') {
    end = run([](char c) { return !is_space(c) && !is_word(c) && c != '('; });
    if (char_at(head, skip_spaces(head, end)) != '(') { // a conversion, or `new`
      end = run([](char c) { return is_word(c) || is_space(c) || contains(":<>*&", c); });
    }
  }
  const size_t opening = skip_spaces(head, end);
  if (end == first || char_at(head, opening) != '(') {
    return {};
  }
  const Text written = head.substr(first, end - first);
  const std::string sign = is_letter(written[0]) ? type_text(written) : without_spaces(written);
  return OperatorName{start, opening, (is_letter(char_at(sign, 0)) ? "operator " : "operator") + sign};
}

std::optional<OperatorName> operator_name(Text head) {
  for (size_t at = find_word(head, "operator"); at != Text::npos; at = find_word(head, "operator", at + 1)) {
    if (auto found = operator_name_at(head, at)) {
      return found;
    }
  }
  return {};
}

size_t parameter_list(Text flat) {
  size_t opening = flat.find('(');
  while (opening != Text::npos &&
         is_among(
             last_word(trim_right(flat.substr(0, opening))),
             {"decltype", "noexcept", "sizeof", "alignof", "requires", "explicit"})) {
    opening = flat.find('(', closing(flat, opening));
  }
  return opening;
}

// `text` up to the blanked `< >` that it ends with, if any.
Text before_angles(Text text) {
  const Text inside = ends_with(text, ">") ? trim_right(text.substr(0, text.size() - 1)) : Text();
  return ends_with(inside, "<") ? trim_right(inside.substr(0, inside.size() - 1)) : text;
}

// Where the `a::b< >::` that `before` ends with begins.
size_t qualifier_start(Text before) {
  for (Text rest = trim_right(before); ends_with(rest, "::"); rest = trim_right(before)) {
    const Text owner = before_angles(trim_right(rest.substr(0, rest.size() - 2)));
    if (last_word(owner).empty()) {
      return rest.size() - 2;
    }
    before = owner.substr(0, owner.size() - last_word(owner).size());
  }
  return before.size();
}

size_t single_colon(Text text) {
  for (size_t at = text.find(':'); at != Text::npos; at = text.find(':', at + 1)) {
    if (char_at(text, at - 1) != ':' && char_at(text, at + 1) != ':') {
      return at;
    }
  }
  return Text::npos;
}

std::vector<Text> specifiers_of(Text lead, Text tail) {
  std::vector<Text> found;
  for (Text word : {"static", "virtual", "explicit", "friend", "__global__"}) {
    if (find_word(lead, word) != Text::npos) {
      found.push_back(word);
    }
  }
  const size_t equals = tail.rfind('=');
  const Text defined_as = equals == Text::npos ? Text() : word_at(tail, skip_spaces(tail, equals + 1));
  if (contains(tail, "override") || contains(tail, "final") || defined_as == "0") {
    found.push_back("virtual");
  }
  if (defined_as == "default" || defined_as == "delete") {
    found.push_back(defined_as);
  }
  return found;
}

Text written_result(Text lead, Text tail) {
  const size_t arrow = tail.find("->");
  if (arrow == Text::npos) {
    return lead;
  }
  const Text rest = tail.substr(arrow + 2);
  return rest.substr(0, std::min({find_word(rest, "override"), find_word(rest, "final"), rest.find('=')}));
}

} // namespace

Declarator parse_declarator(Text text) {
  const size_t equals = contains(text, '=') ? blank_angles(text).find('=') : Text::npos;
  const bool has_default = equals != Text::npos;
  const Text declared = trim(text.substr(0, equals));
  if (const auto name = contains(declared, '(') ? function_pointer_name(declared) : std::nullopt) {
    return {"?", *name, has_default};
  }
  Text rest = declared.size() < kLongestDeclarator ? without_bit_width(declared) : Text();
  std::string stars;
  for (; ends_with(rest, "]") && contains(rest, '['); stars += '*') {
    rest = trim_right(rest.substr(0, rest.rfind('[')));
  }
  const Text name = last_word(rest), before = rest.substr(0, rest.size() - name.size());
  const bool is_named = !name.empty() && ends_a_type(before) &&
      !is_among(name, {"int", "long", "short", "char", "double", "float", "unsigned", "const"});
  const std::string type = is_named ? type_text(before) : "";
  if (type.empty()) {
    return {type_text(declared), "", has_default};
  }
  return {type + stars, name, has_default};
}

std::vector<Declarator> parse_parameters(Text text) {
  std::vector<Declarator> parameters;
  if (!text.empty() && text != "void") {
    for (Text written : split_commas(text)) {
      parameters.push_back(parse_declarator(written));
    }
  }
  return parameters;
}

std::optional<FunctionHead> parse_function_head(Text head) {
  const auto operator_ = operator_name(head);
  // An operator's own sign would be taken for a bracket.
  const std::string blanked =
      blank_angles(operator_ ? head.substr(0, word_end(head, operator_->start)) : head);
  const size_t opening = operator_ ? operator_->opening : parameter_list(blanked);
  const size_t close = opening == Text::npos ? opening : closing(head, opening);
  if (close == Text::npos) {
    return {};
  }
  const Text before = trim_right(Text(blanked).substr(0, opening)), named = before_angles(before);
  const Text word = last_word(named), listed = head.substr(opening + 1, close - opening - 1);
  size_t name_start = named.size() - word.size();
  name_start -= char_at(named, name_start - 1) == '~';
  const size_t start = qualifier_start(named.substr(0, name_start));
  const char preceding = char_at(named, start - 1);
  if (word.empty() || (!is_letter(word[0]) && word[0] != '_') || is_word(preceding) ||
      contains(":~", preceding) || contains(before, '=') || starts_with(trim(listed), "*") ||
      is_among(word, {"if", "for", "while", "switch", "catch", "return", "void", "int", "static_assert"})) {
    return {};
  }

  FunctionHead found;
  const std::string qualifier = bare_name(named.substr(start, name_start - start));
  const size_t first = std::min(qualifier.find_first_not_of(':'), qualifier.size());
  found.qualifier = qualifier.substr(first, qualifier.find_last_not_of(':') + 1 - first);
  found.name = operator_ ? operator_->name : std::string(named.substr(name_start));
  found.name_offset = name_start;
  if (named.size() < before.size()) {
    const size_t angle = before.rfind('<') + 1;
    found.specialization = type_text(head.substr(angle, before.size() - 1 - angle));
  }
  const size_t colon = single_colon(head.substr(close + 1));
  const Text lead = head.substr(0, start), tail = head.substr(close + 1, colon);
  found.returns = type_text(written_result(lead, tail));
  found.parameter_text = on_one_line(listed);
  found.specifiers = specifiers_of(lead, tail);
  if (colon != Text::npos) {
    found.initializers_offset = close + colon + 2;
  }
  return found;
}

} // namespace opwalk::cpp
