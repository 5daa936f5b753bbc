#define _GNU_SOURCE
#include "step.h"

#include <signal.h>
#include <string.h>

enum { TRAP_FLAG = 0x100, LONGEST_INSTRUCTION = 15 };

static const int numbered[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                               REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

// An instruction, decoded as far as its opcode.
typedef struct {
  int map;  // 0 for one-byte opcodes; 1, 2 and 3 for those after 0f, 0f 38 and 0f 3a
  uint8_t opcode, *operands;
  int third_register;  // the low bits of a VEX or EVEX prefix's operand, or -1
  bool words;          // its operands have 16 bits
  uint8_t *extension, extension_bit, low_base;  // the bit that makes the base r8 to r15, and its value for neither
} Instruction;

// Whether `byte` is in one of the ranges, which are pairs of first and last.
static bool among(uint8_t byte, const char *ranges) {
  for (; *ranges; ranges += 2)
    if (byte >= (uint8_t)ranges[0] && byte <= (uint8_t)ranges[1]) return true;
  return false;
}

static Instruction decode(uint8_t *at) {
  Instruction found = {.third_register = -1};
  for (; among(*at, "\x26\x26\x2e\x2e\x36\x36\x3e\x3e\x64\x67\xf0\xf0\xf2\xf3"); at++) found.words |= *at == 0x66;
  if ((*at & 0xf0) == 0x40) {
    found.words &= !(*at & 8);
    found.extension = at++, found.extension_bit = 1;
  }
  if (*at == 0xc5) {
    found.map = 1, found.third_register = ~at[1] >> 3 & 7;
    at += 2;
  } else if (*at == 0xc4 || *at == 0x62) {
    found.map = at[1] & 7, found.third_register = ~at[2] >> 3 & 7;
    found.extension = at + 1, found.extension_bit = found.low_base = 0x20;
    at += *at == 0xc4 ? 3 : 4;
  } else if (*at == 0x0f) {
    found.map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
    at += found.map == 1 ? 1 : 2;
  }
  found.opcode = *at, found.operands = at + 1;
  return found;
}

static bool has_modrm(const Instruction *in) {
  if (in->map == 1 && in->third_register >= 0) return in->opcode != 0x77;
  if (in->map) return in->map > 1 || !among(in->opcode, "\x05\x0b\x30\x37\x77\x77\x80\x8f\xa0\xa2\xa8\xaa\xc8\xcf");
  if (in->opcode < 0x40) return !(in->opcode & 4);
  return among(in->opcode, "\x63\x63\x69\x69\x6b\x6b\x80\x8f\xc0\xc1\xc6\xc7\xd0\xd3\xd8\xdf\xf6\xf7\xfe\xff");
}

// Of an instruction that has a ModRM byte.
static int immediate_size(const Instruction *in, int selector) {
  if (in->map == 1) return among(in->opcode, "\x70\x73\xa4\xa4\xac\xac\xba\xba\xc2\xc2\xc4\xc6");
  if (in->map) return in->map == 3;
  if (among(in->opcode, "\xf6\xf7") && selector > 1) return 0;
  if (among(in->opcode, "\x69\x69\x81\x81\xc7\xc7\xf7\xf7")) return in->words ? 2 : 4;
  return among(in->opcode, "\x6b\x6b\x80\x80\x83\x83\xc0\xc1\xc6\xc6\xf6\xf6");
}

// The copy may be too far away for a 32-bit displacement, so a spare register holds the original's RIP.
static void borrow_register(Step *step, const Instruction *in, greg_t *registers) {
  int selector = *in->operands >> 3 & 7, base = 5;  // rbp, rsi and rdi are never implied beside a memory operand
  while (base == selector || base == in->third_register) base++;
  *in->operands = (uint8_t)(0x80 | selector << 3 | base);
  if (in->extension) *in->extension = (uint8_t)((*in->extension & ~in->extension_bit) | in->low_base);
  step->borrowed = numbered[base];
  step->borrowed_value = registers[step->borrowed];
  registers[step->borrowed] = (greg_t)step->code + (in->operands - step->copy) + 5 + immediate_size(in, selector);
}

// Performs the usual first instructions here, which saves a second trap.
static bool emulate(uint8_t first, const uint8_t *rest, greg_t *registers) {
  bool extended = first == 0x41;
  uint8_t opcode = extended ? rest[0] : first;
  if ((opcode & 0xf8) == 0x50) { // push; the signal frame lies below the red zone
    greg_t value = registers[numbered[(opcode & 7) + 8 * extended]];
    registers[REG_RSP] -= 8;
    *(greg_t *)registers[REG_RSP] = value;
    registers[REG_RIP] += 1 + extended;
  } else if (first == 0xf3 && rest[0] == 0x0f && rest[1] == 0x1e && rest[2] == 0xfa) { // endbr64
    registers[REG_RIP] += 4;
  } else if (first == 0x48 && rest[0] == 0x83 && rest[1] == 0xec) { // sub rsp; no flag is live at a call
    registers[REG_RSP] -= (int8_t)rest[2];
    registers[REG_RIP] += 4;
  } else {
    return false;
  }
  return true;
}

void begin_step(Step *step, const uint8_t *code, uint8_t first, ucontext_t *context) {
  greg_t *registers = context->uc_mcontext.gregs;
  if (emulate(first, code + 1, registers)) return;
  *step = (Step){.copy = step->copy, .code = code, .borrowed = -1};
  memcpy(step->copy, code, LONGEST_INSTRUCTION);
  step->copy[0] = first;
  Instruction in = decode(step->copy);
  int selector = *in.operands >> 3 & 7;
  bool computed = !in.map && in.opcode == 0xff && (selector == 2 || selector == 4);
  step->call = (!in.map && in.opcode == 0xe8) || (computed && selector == 2);
  step->absolute = computed || (!in.map && among(in.opcode, "\xc2\xc3"));
  if (in.map < 2 && in.third_register < 0 && among(in.opcode, in.map ? "\x80\x8f" : "\xe8\xe9")) {
    // From the copy, the real displacement could lead out of the address space.
    int32_t displacement, one = 1;
    memcpy(&displacement, in.operands, sizeof displacement);
    memcpy(in.operands, &one, sizeof one);
    step->length = in.operands + sizeof one - step->copy, step->leap = (int64_t)displacement - one;
  } else if (has_modrm(&in) && (*in.operands & 0xc7) == 5) {
    borrow_register(step, &in, registers);
  }
  // A signal's handler could meet a breakpoint of its own, so only faults get through meanwhile.
  uint64_t held = ~(uint64_t)0;
  static const int faults[] = {SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) held &= ~((uint64_t)1 << (faults[i] - 1));
  memcpy(&step->signal_mask, &context->uc_sigmask, sizeof held);
  memcpy(&context->uc_sigmask, &held, sizeof held);
  registers[REG_RIP] = (greg_t)step->copy;
  registers[REG_EFL] |= TRAP_FLAG;
}

void finish_step(Step *step, ucontext_t *context) {
  greg_t *registers = context->uc_mcontext.gregs, shift = (greg_t)step->code - (greg_t)step->copy;
  greg_t advance = registers[REG_RIP] - (greg_t)step->copy;
  if (!advance) return; // a `rep` instruction traps after each round
  if (!step->absolute) registers[REG_RIP] += shift + (advance == step->length ? 0 : step->leap);
  if (step->call) *(greg_t *)registers[REG_RSP] += shift;
  if (step->borrowed >= 0) registers[step->borrowed] = step->borrowed_value;
  memcpy(&context->uc_sigmask, &step->signal_mask, sizeof step->signal_mask);
  registers[REG_EFL] &= ~TRAP_FLAG;
  step->code = NULL;
}
