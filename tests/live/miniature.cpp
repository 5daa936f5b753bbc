// A library laid out like PyTorch's, with the control flow that a native recorder must survive.
#include <omp.h>
#include <pthread.h>

#include <stdexcept>
#include <thread>

#define KEEP __attribute__((noinline))
static volatile long sink;

extern "C" KEEP void vendor_inside() { sink = sink + 1; }
extern "C" KEEP void sgemm_() {
  for (int i = 0; i < 1000000; i++) vendor_inside();
}

extern "C" void dgemm_(); // in a library of its own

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
KEEP long multiplies(long x) {
  dgemm_();
  return sink = x;
}
KEEP long contends(long n) {
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
    for (long i = 0; i < n; i++) sink = jumps(i);
  }
  return n;
}
KEEP long hosts(long x) {
#pragma omp parallel num_threads(2)
  if (!omp_get_thread_num()) sink = spawns(x);
  return x;
}

// Three ways for the last round of a loop to reach a function that the others did not.
KEEP long rare(long x) { return sink = x + 7; }
long (*volatile pointer)(long) = rare;
KEEP long calls_rare(long x) { return x ? 1 : rare(x) + 8; }
KEEP long jumps_to_rare(long x) { return x ? 2 : rare(x); }
KEEP long points_to_rare(long x) { return x ? 3 : pointer(x); }
long (*volatile ways[])(long) = {calls_rare, jumps_to_rare, points_to_rare};
KEEP long counts_down(long n) {
  auto way = ways[n % 10];
  while (n--) sink = way(n);
  return 0;
}

long (*volatile attempts[])(long) = {passes_through, rare};
KEEP long retries(long n) {
  for (long i = 0; i < n; i++) {
    try {
      sink = attempts[i](1);
    } catch (...) {
    }
  }
  return 0;
}

__attribute__((visibility("hidden"))) KEEP long twin(long x) { return sink = x * 9; }
__attribute__((visibility("hidden"))) KEEP long other_twin(long x) { return sink = x * 9; }
KEEP long folds(long x) { return twin(x) + other_twin(x + 1); }

// A breakpoint covers the first instruction of each, and the one after each call.
long awkward(long);
asm(R"(
.macro function name
  .type _ZN2at6native1\name\()El, @function
  _ZN2at6native1\name\()El:
  .L\name:
.endm
.pushsection .data
.Lcell: .quad 0, 0
.popsection
.pushsection .text
function a; movq $100, .Lcell(%rip); ret
function b; addw $1000, .Lcell(%rip); ret
function c; addq $10, .Lcell(%rip); ret
function d; mov .Lcell(%rip), %rsi; ret
function e; pshufd $0xe4, .Lvector(%rip), %xmm0; ret
function f; call .Lg; ret
function g; ret
function h; {disp32} jne .Lg; add $1, %rax; ret
function i; rep movsb; ret
function j; jmp *.Lg_address(%rip)
function k; call *%rdx; ret
.pushsection .data
.balign 16
.Lvector: .quad 20000, 0
.Lg_address: .quad .Lg
.popsection
.globl _ZN2at6native7awkwardEl
.type _ZN2at6native7awkwardEl, @function
_ZN2at6native7awkwardEl:
  call .La; call .Lb; call .Lc; call .Ld; call .Le
  movq %xmm0, %rax; add %rsi, %rax
  cmp %rax, %rax; call .Lh
  test %rax, %rax; call .Lh
  call .Lf; call .Lj
  lea .Lg(%rip), %rdx; call .Lk
  lea .Lvector(%rip), %rsi; lea .Lcell(%rip), %rdi; mov $8, %ecx; call .Li
  add .Lcell(%rip), %rax
  ret
.size _ZN2at6native7awkwardEl, . - _ZN2at6native7awkwardEl
.popsection
)");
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
OPERATOR(multiplies)
OPERATOR(contends)
OPERATOR(hosts)
OPERATOR(counts_down)
OPERATOR(retries)
OPERATOR(folds)
OPERATOR(awkward)
