#pragma once

#include <c10/core/Device.h>

#include <functional>
#include <memory>

namespace c10 {

// Memory, together with the way to give it back.
using DataPtr = std::unique_ptr<void, std::function<void(void*)>>;

DataPtr allocate_cpu(size_t nbytes);

} // namespace c10
