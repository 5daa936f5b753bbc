// The variables that are in scope at one point of a function body.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "cpp/steps.h"

namespace opwalk::cpp {

struct Local {
  Operand operand;
  std::vector<int> assigned = {}; // the steps that gave it a value
  std::vector<int> handed_to = {}; // the statements that were handed it
  bool is_returned = false;
  size_t feeding = 0; // how many of `assigned` are already marked as feeding the result
};

class Locals {
 public:
  // Forgets, as it ends, the names declared during its life.
  class Scope {
   public:
    explicit Scope(Locals& locals) : locals_(locals), depth_(locals.hidden_.size()) {}
    Scope(const Scope&) = delete;
    ~Scope() {
      for (auto& hidden = locals_.hidden_; hidden.size() > depth_; hidden.pop_back()) {
        *hidden.back().first = hidden.back().second;
      }
    }

   private:
    Locals& locals_;
    size_t depth_;
  };

  Local& declare(Text name, Operand operand) {
    Local*& slot = visible_[std::string(name)];
    hidden_.emplace_back(&slot, slot);
    slot = &all_.emplace_back(Local{std::move(operand)});
    return *slot;
  }

  Local* find(Text name) const {
    const auto found = visible_.find(std::string(name));
    return found == visible_.end() ? nullptr : found->second;
  }

  const std::deque<Local>& all() const { return all_; }

 private:
  // Both containers keep their elements in place as they grow.
  std::deque<Local> all_;
  std::unordered_map<std::string, Local*> visible_;
  std::vector<std::pair<Local**, Local*>> hidden_; // a name's slot, and what it held before
};

} // namespace opwalk::cpp
