#pragma once

#define C10_CONCATENATE_IMPL(a, b) a##b
#define C10_CONCATENATE(a, b) C10_CONCATENATE_IMPL(a, b)
#define C10_ANONYMOUS_VARIABLE(prefix) C10_CONCATENATE(prefix, __LINE__)

#define C10_UNRECORDED __attribute__((no_instrument_function))

// Marks code that runs once per element, on either processor. It is too hot to record.
#ifdef __CUDACC__
#define C10_HOST_DEVICE __host__ __device__
#else
#define C10_HOST_DEVICE C10_UNRECORDED
#endif
