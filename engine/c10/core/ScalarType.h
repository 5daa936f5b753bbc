#pragma once

#include <cstdint>
#include <ostream>
#include <tuple>
#include <type_traits>

namespace c10 {

// In promotion order: mixing two types gives the later one.
enum class ScalarType : int8_t { Bool, Long, Float, Double };

constexpr ScalarType kBool = ScalarType::Bool;
constexpr ScalarType kLong = ScalarType::Long;
constexpr ScalarType kFloat = ScalarType::Float;
constexpr ScalarType kDouble = ScalarType::Double;
constexpr ScalarType kInt64 = kLong;
constexpr ScalarType kFloat32 = kFloat;
constexpr ScalarType kFloat64 = kDouble;

struct ScalarTypeInfo {
  ScalarType type;
  const char* name;
  const char* python_name;
  int64_t size;
  // Bool, then integer, then floating point.
  int category;
};

inline constexpr ScalarTypeInfo kScalarTypes[] = {
    {kBool, "Bool", "bool", 1, 0},
    {kLong, "Long", "int64", 8, 1},
    {kFloat, "Float", "float32", 4, 2},
    {kDouble, "Double", "float64", 8, 2},
};

inline const ScalarTypeInfo& scalarTypeInfo(ScalarType type) {
  return kScalarTypes[static_cast<int>(type)];
}

inline int64_t elementSize(ScalarType type) {
  return scalarTypeInfo(type).size;
}

inline bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble;
}

inline ScalarType promoteTypes(ScalarType a, ScalarType b) {
  return a < b ? b : a;
}

inline bool canCast(ScalarType from, ScalarType to) {
  return scalarTypeInfo(from).category <= scalarTypeInfo(to).category;
}

inline std::ostream& operator<<(std::ostream& out, ScalarType type) {
  return out << scalarTypeInfo(type).name;
}

template <ScalarType type>
using CppTypeOf = std::tuple_element_t<static_cast<size_t>(type), std::tuple<bool, int64_t, float, double>>;

template <typename T>
constexpr ScalarType scalarTypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return kLong;
  } else if constexpr (std::is_same_v<T, float>) {
    return kFloat;
  } else {
    static_assert(std::is_same_v<T, double>, "tensors hold bool, int64_t, float or double");
    return kDouble;
  }
}

} // namespace c10
