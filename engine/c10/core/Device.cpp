#include <c10/core/Device.h>
#include <c10/util/Exception.h>

#include <charconv>

namespace c10 {
namespace {

constexpr int64_t kMaxDeviceIndex = 127;

Device parse_device(const std::string& text) {
  const size_t colon = text.find(':');
  const std::string name = text.substr(0, colon);
  TORCH_CHECK(
      name == "cpu" || name == "cuda", "Expected cpu or cuda as the device type, but got '", text, "'");
  int64_t index = -1;
  if (colon != std::string::npos) {
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, index);
    TORCH_CHECK(
        parsed.ec == std::errc() && parsed.ptr == end && index >= 0, "Invalid device index in '", text, "'");
  }
  return Device(name == "cpu" ? kCPU : kCUDA, index);
}

} // namespace

Device::Device(DeviceType type, int64_t index)
    : type_(type), index_(type == kCPU ? -1 : static_cast<int>(index)) {
  TORCH_CHECK(
      index >= -1 && index <= (type == kCPU ? 0 : kMaxDeviceIndex), "Device index ", index,
      " is out of range");
}

Device::Device(const std::string& text) : Device(parse_device(text)) {}

std::string Device::str() const {
  const std::string name = is_cpu() ? "cpu" : "cuda";
  return has_index() ? name + ":" + std::to_string(index_) : name;
}

} // namespace c10
