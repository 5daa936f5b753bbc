// Executes the instruction that a breakpoint covers, while the breakpoint stays for other threads.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

// One thread's step in progress.
typedef struct {
  uint8_t *copy;          // executable memory that the instruction runs in
  const uint8_t *code;    // where it came from; NULL between steps
  int64_t length, leap;   // of a 32-bit branch: its size, and its displacement less the copy's
  bool call, absolute;    // it pushes a return address; it jumps to a computed one
  int borrowed;           // the register that stands in for RIP, or -1
  greg_t borrowed_value;
  uint64_t signal_mask;
} Step;

// `first` is the byte under the breakpoint. If `step->code` is set afterwards, another trap follows.
void begin_step(Step *step, const uint8_t *code, uint8_t first, ucontext_t *context);
void finish_step(Step *step, ucontext_t *context);
