// A library laid out like PyTorch's, with the control flow that a native recorder must survive.
#include <pthread.h>

#include <stdexcept>
#include <thread>

#define KEEP __attribute__((noinline))
static volatile long sink;

extern "C" KEEP void vendor_inside() { sink = sink + 1; }
extern "C" KEEP void sgemm_() {
  for (int i = 0; i < 1000000; i++) vendor_inside();
}

namespace at::native {
KEEP long leaf(long x) { return sink = x + 1; }
KEEP long jumped_to(long x) { return leaf(x) + 2; }
KEEP long jumps(long x) { return jumped_to(x); }
KEEP long recursive(long n) { return n ? leaf(recursive(n - 1)) * 2 : 0; }
KEEP long throws(long x) {
  if (x) throw std::runtime_error("no");
  return sink = 3;
}
KEEP long passes_through(long x) { return throws(x) + 4; }
KEEP long recovers(long x) {
  try {
    return passes_through(x);
  } catch (const std::exception&) {
    return leaf(x) + 5;
  }
}
KEEP long loops(long n) {
  long total = 0;
  for (long i = 0; i < n; i++) total += leaf(i);
  sgemm_();
  return total + jumped_to(0);
}
KEEP long worker(long x) { return leaf(x) + 6; }
KEEP long spawns(long x) {
  std::thread([&] { x = worker(x); }).join();
  return x;
}
KEEP long crashes(long x) { return *reinterpret_cast<volatile long*>(x); }
} // namespace at::native

KEEP static void around_fork() { sink = 0; }
static const int registered = pthread_atfork(around_fork, around_fork, around_fork);

#define OPERATOR(name)                                                   \
  namespace at::_ops {                                                   \
  struct name##_Tensor {                                                 \
    KEEP static long call(long x) { return sink = at::native::name(x); } \
  };                                                                     \
  }                                                                      \
  extern "C" long run_##name(long x) { return at::_ops::name##_Tensor::call(x); }

OPERATOR(jumps)
OPERATOR(recursive)
OPERATOR(recovers)
OPERATOR(loops)
OPERATOR(spawns)
OPERATOR(crashes)
