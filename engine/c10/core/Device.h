#pragma once

#include <cstdint>
#include <ostream>
#include <string>

namespace c10 {

enum class DeviceType : int8_t { CPU, CUDA };

constexpr DeviceType kCPU = DeviceType::CPU;
constexpr DeviceType kCUDA = DeviceType::CUDA;

class Device {
 public:
  // An index of -1 means "the current device"; a tensor's own CUDA device always has a real one.
  Device(DeviceType type, int64_t index = -1);
  // "cpu", "cuda" or "cuda:1".
  Device(const std::string& text);

  DeviceType type() const { return type_; }
  int index() const { return index_; }
  bool has_index() const { return index_ >= 0; }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  std::string str() const;

  bool operator==(const Device& other) const { return type_ == other.type_ && index_ == other.index_; }
  bool operator!=(const Device& other) const { return !(*this == other); }

 private:
  DeviceType type_;
  int index_;
};

inline std::ostream& operator<<(std::ostream& out, const Device& device) {
  return out << device.str();
}

} // namespace c10
