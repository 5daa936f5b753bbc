#pragma once

// What source.py writes into a snippet: a Scope in each block, at_line before each statement, and a Watch
// after each variable. Every step begins with a snapshot of the watched variables.

#include <autograd/functions/basic_ops.h>

#include <list>
#include <memory>
#include <set>
#include <tuple>

#include "observer.h"

namespace opwalk_probe {

class Snapshot {
 public:
  // The function whose variables are being added.
  const char* function = "";

  void add_handle(const std::string& name, const at::TensorBase* handle, bool is_reference) {
    const bool holds = observer->holds_tensor(handle);
    variables_ += c10::str(
        variables_.empty() ? "" : ",", R"({"name":)", json_string(name), R"(,"function":)",
        json_string(function), R"(,"handle":)", Observer::address(handle), R"(,"reference":)", is_reference,
        R"(,"impl":)", holds ? describe(at::Tensor(*handle)) : 0, "}");
  }

  std::string json() const {
    return R"("variables":[)" + variables_ + R"(],"tensors":[)" + tensors_ + R"(],"held":[)" + held_ + "]";
  }

 private:
  // `tensor` is the snapshot's own copy, which the count must not include.
  int describe(const at::Tensor& tensor) {
    const int number = observer->number(tensor.unsafeGetTensorImpl());
    if (!described_.insert(number).second) {
      return number;
    }
    const size_t count = tensor.use_count() - 1;
    const size_t storage_count = tensor.storage().use_count();
    const int storage = observer->number(tensor.storage().unsafeGetStorageImpl());
    const auto* meta = torch::autograd::impl::get_autograd_meta(tensor);
    const bool is_view = meta && meta->base.defined();
    const int base = is_view ? describe(at::Tensor(meta->base)) : 0;
    if (meta) {
      add_held(meta->base, c10::str("the base of #", number));
      add_held(meta->grad, c10::str("the grad of #", number));
      if (const auto accumulator = meta->grad_accumulator.lock()) {
        add_held(
            static_cast<const torch::autograd::AccumulateGrad&>(*accumulator).variable, "AccumulateGrad");
      }
    }
    tensors_ += c10::str(
        tensors_.empty() ? "" : ",", R"({"impl":)", number, R"(,"count":)", count, R"(,"storage":)", storage,
        R"(,"storage_count":)", storage_count, R"(,"version":)", tensor._version(), R"(,"base":)", base,
        R"(,"device":")", tensor.device(), R"(","values":")", values(tensor), R"(","requires_grad":)",
        tensor.requires_grad() ? "true" : "false", R"(,"grad_fn":")", grad_fn_name(tensor), R"(","grad":")",
        meta && meta->grad.defined() ? values(meta->grad) : "", R"("})");
    return number;
  }

  // A handle that autograd holds.
  void add_held(const at::Tensor& handle, const std::string& name) {
    if (handle.defined()) {
      held_ += c10::str(
          held_.empty() ? "" : ",", R"({"function":"","name":")", name, R"(","handle":)",
          Observer::address(&handle), R"(,"impl":)", observer->number(handle.unsafeGetTensorImpl()), "}");
    }
  }

  // A view taken under no_grad refuses to give one once its memory has been written to.
  static std::string grad_fn_name(const at::Tensor& tensor) {
    try {
      return tensor.is_leaf() ? "" : tensor.grad_fn()->name();
    } catch (const c10::Error&) {
      return "Invalid";
    }
  }

  static std::string values(const at::Tensor& tensor) {
    const bool printable = tensor.dim() <= 1 || (tensor.numel() > 0 && tensor.numel() <= 16);
    return printable ? c10::str(tensor) : c10::str("shape ", tensor.sizes());
  }

  std::string variables_;
  std::string tensors_;
  std::string held_;
  std::set<int> described_;
};

template <template <typename> class Trait, typename T, typename = void>
constexpr bool has = false;
template <template <typename> class Trait, typename T>
constexpr bool has<Trait, T, std::void_t<Trait<T>>> = true;

template <typename T>
using Fields = decltype(&T::opwalk_fields);
template <typename T>
using Members = decltype(std::tuple_size<T>::value);
template <typename T>
using Owner = std::enable_if_t<
    std::is_same_v<T, std::unique_ptr<typename T::element_type>> ||
    std::is_same_v<T, std::shared_ptr<typename T::element_type>>>;
template <typename T>
using Optional = std::enable_if_t<std::is_same_v<T, std::optional<typename T::value_type>>>;
// Only containers that own their elements: a view such as ArrayRef may dangle.
template <typename T>
using Container = typename T::allocator_type;

constexpr int kMostElements = 32;

// Finds the tensors in a value of any type.
template <typename T>
void visit(Snapshot& snapshot, const std::string& name, const T& value, int depth = 0) {
  const auto element = [&](int index, const auto& item) {
    visit(snapshot, c10::str(name, '[', index, ']'), item, depth + 1);
  };
  if (depth > 8) {
    return;
  }
  if constexpr (std::is_base_of_v<at::TensorBase, T>) {
    snapshot.add_handle(name, &value, /*is_reference=*/false);
  } else if constexpr (has<Fields, T>) {
    value.opwalk_fields(snapshot, name, depth + 1);
  } else if constexpr (has<Owner, T> || has<Optional, T>) {
    if constexpr (!std::is_same_v<T, std::shared_ptr<void>>) {
      value ? visit(snapshot, "(*" + name + ")", *value, depth + 1) : void();
    }
  } else if constexpr (has<Container, T> || std::is_array_v<T>) {
    int index = 0;
    for (auto item = std::begin(value); item != std::end(value) && index < kMostElements; ++item) {
      element(index++, *item);
    }
  } else if constexpr (has<Members, T>) {
    int index = 0;
    std::apply([&](const auto&... items) { (element(index++, items), ...); }, value);
  }
}

struct Position {
  const char* function = "";
  int line = 0;
  int depth = 0;
};
inline thread_local Position position;

class Watch {
 public:
  template <typename T>
  Watch(const char* name, T& variable, bool is_reference) {
    const std::function<void(Snapshot&)> look = [=, &variable,
                                                 function = position.function](Snapshot& snapshot) {
      snapshot.function = function;
      if (!is_reference) {
        visit(snapshot, name, variable);
      } else if constexpr (std::is_base_of_v<at::TensorBase, T>) {
        snapshot.add_handle(name, &variable, is_reference);
      }
    };
    if (Observer::active) {
      entry_ = all().insert(all().end(), look);
    }
  }
  Watch(const Watch&) = delete;
  ~Watch() { entry_ ? void(all().erase(*entry_)) : void(); }

  using List = std::list<std::function<void(Snapshot&)>>;
  static List& all() {
    static List watches;
    return watches;
  }

 private:
  std::optional<List::iterator> entry_;
};

// Ends the step in progress, and begins one at `next`.
inline void begin_step(Position next, bool resumed) {
  position = next;
  if (!Observer::active) {
    return;
  }
  const c10::recorder::Pause pause;
  Observer::active = nullptr;
  Snapshot snapshot;
  for (const auto& look : Watch::all()) {
    look(snapshot);
  }
  Observer::active = observer;
  observer->write(
      "step",
      c10::str(
          R"("line":)", next.line, R"(,"function":)", json_string(next.function), R"(,"depth":)", next.depth,
          R"(,"resumed":)", resumed ? "true" : "false", ",", snapshot.json()));
}

inline void at_line(int line) {
  begin_step({position.function, line, position.depth}, /*resumed=*/false);
}

// When a block ends, the statement that entered it carries on.
class Scope {
 public:
  explicit Scope(const char* function = nullptr) {
    if (function) {
      position = {function, position.line, position.depth + 1};
    }
  }
  Scope(const Scope&) = delete;
  ~Scope() { begin_step(outer_, /*resumed=*/true); }

 private:
  Position outer_ = position;
};

} // namespace opwalk_probe
