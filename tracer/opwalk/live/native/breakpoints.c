// Records native calls from inside the traced process, on x86-64 Linux.
//
// Each function of interest gets an int3 on its first byte, and each call in progress gets one on
// its return address. Code between calls runs at full speed, and the stack is never altered, so
// C++ exceptions unwind as usual. Events go to a shared file mapping, which outlives a crash.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

// Role, Planned, EventKind, Event and Log are mirrored in ../plan.py and ../native_log.py.
typedef enum { NO_ENTRY, FUNCTION, OPERATOR, VENDOR, THROW } Role;
typedef struct { uint64_t address, role; } Planned;
typedef enum { ENTER, RETURN, UNWIND, LOOP } EventKind;
typedef struct { uint64_t time, address, caller; uint32_t thread; uint16_t depth, kind; } Event;
typedef struct { uint64_t events, calls; Event event[]; } Log;

enum {
  INT3 = 0xcc,
  TRAP_FLAG = 0x100,
  PAGE = 4096,
  SITE_BITS = 21,
  MAX_SITES = (1 << SITE_BITS) / 4 * 3,
  MAX_RANGES = 4096,
  MAX_DEPTH = 16384,
  EVENTS_PER_CALL = 3,
  // A function entered more often than this, with no operator in between, is in an inner loop.
  LOOP_LIMIT = 32,
};

typedef struct {
  uint8_t *code;
  uint32_t epoch;    // the epoch that `hits` was counted in
  uint32_t waiting;  // frames that will return here
  uint16_t stepping; // threads now executing the original instruction
  uint16_t hits;
  uint8_t original, role;
  bool muted;
} Site;

typedef struct {
  uint64_t stack, return_address;
  Site *entry, *return_site;
} Frame;

typedef struct {
  uint32_t id, depth;
  bool throwing;
  Site *stepping;
  Frame frames[MAX_DEPTH];
} Thread;

static Site *sites, **muted;
static size_t site_count, muted_count, range_count;
static struct { uint64_t start, end; } ranges[MAX_RANGES];
static Log *journal;
static uint64_t max_calls;
static uint32_t epoch;
static pid_t process;
static bool paused, finished;
static struct sigaction previous_action;
static atomic_flag busy = ATOMIC_FLAG_INIT;
static __thread Thread *current __attribute__((tls_model("initial-exec")));

static void unlock(void) { atomic_flag_clear_explicit(&busy, memory_order_release); }

// A forked process shares the journal, and must not write to it; the lock's holder did not come along.
// pthread_atfork would be too late, since other libraries' fork handlers can hit a breakpoint first.
static void lock(void) {
  pid_t self = getpid();
  if (self != process) {
    process = self;
    finished = true;
    unlock();
  }
  while (atomic_flag_test_and_set_explicit(&busy, memory_order_acquire)) sched_yield();
}

static void *allocate(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

// The site at `address`, or the empty slot where it belongs. Sites are never removed, since
// another thread may have trapped on one already.
static Site *slot(uint64_t address) {
  size_t index = (address * 0x9e3779b97f4a7c15u) >> (64 - SITE_BITS);
  while (sites[index].code && (uint64_t)sites[index].code != address) index = (index + 1) % (1 << SITE_BITS);
  return &sites[index];
}

static void claim(Site *site, uint64_t address) {
  site->code = (uint8_t *)address;
  site->original = *site->code;
  site_count++;
}

static bool armed(const Site *site) { return site->role != NO_ENTRY && !site->muted; }

static void patch(Site *site) {
  bool trap = (armed(site) || site->waiting) && !site->stepping;
  uint8_t byte = trap ? INT3 : site->original;
  // Writing to a page of code empties the processor's pipeline, even if nothing changes.
  if (*site->code != byte) *(volatile uint8_t *)site->code = byte;
}

static int make_writable(uint64_t first, uint64_t last) {
  uint64_t start = first & -(uint64_t)PAGE;
  return mprotect((void *)start, last + 1 - start, PROT_READ | PROT_WRITE | PROT_EXEC);
}

// NULL for code that must not be patched, such as the C library's or a JIT's.
static Site *return_site(uint64_t address) {
  Site *site = slot(address);
  if (site->code) return site;
  for (size_t i = 0; i < range_count && site_count < MAX_SITES; i++) {
    if (address < ranges[i].start || address >= ranges[i].end) continue;
    if (make_writable(address, address)) return NULL;
    claim(site, address);
    return site;
  }
  return NULL;
}

static void mute(Site *site) {
  site->muted = true;
  muted[muted_count++] = site;
}

static void unmute_all(void) {
  while (muted_count && !finished) {
    Site *site = muted[--muted_count];
    site->muted = false;
    patch(site);
  }
}

static void new_epoch(void) {
  epoch++;
  unmute_all();
}

static void emit(const Thread *thread, EventKind kind, const Site *site, uint64_t caller) {
  if (finished || journal->events == max_calls * EVENTS_PER_CALL) return;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  uint64_t time = (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
  journal->event[journal->events] = (Event){time, (uint64_t)site->code, caller, thread->id, thread->depth, kind};
  atomic_signal_fence(memory_order_release);
  journal->events++;
  if (kind == ENTER && ++journal->calls == max_calls) finished = true;
}

// Frames end by stack pointer, not by counting returns: a tail call shares its caller's return, and
// an exception skips returns altogether. A frame whose return slot was reused has ended too.
static void close_frames(Thread *thread, uint64_t stack, uint64_t address) {
  while (thread->depth) {
    Frame *frame = &thread->frames[thread->depth - 1];
    if (frame->stack >= stack && *(uint64_t *)frame->stack == frame->return_address) return;
    bool returned = frame->return_address == address && frame->stack + 8 == stack;
    bool unwound = frame->entry->role == THROW || (thread->throwing && !returned);
    thread->depth--;
    emit(thread, unwound ? UNWIND : RETURN, frame->entry, 0);
    frame->return_site->waiting--;
    patch(frame->return_site);
    if (!thread->depth) thread->throwing = false;
    if (frame->entry->role == OPERATOR) new_epoch();
    if (frame->entry->role == VENDOR) unmute_all();
  }
}

// Whether this entry deserves a frame. Sites that would only waste time are muted on the way.
static bool admit(Thread *thread, Site *site, uint64_t stack) {
  const Frame *top = thread->depth ? &thread->frames[thread->depth - 1] : NULL;
  bool inside_vendor = top && top->entry->role == VENDOR;
  // With no frame above it, vendor code is a worker of the vendor's own thread pool.
  if (paused || finished || (site->role == VENDOR && (inside_vendor || !top))) {
    mute(site);
    return false;
  }
  if (site->role == OPERATOR) new_epoch();
  if (site->epoch != epoch) site->epoch = epoch, site->hits = 0;
  if (site->role != THROW && site->hits >= LOOP_LIMIT) {
    if (site->hits == LOOP_LIMIT) emit(thread, LOOP, site, 0);
    site->hits = LOOP_LIMIT + 1;
    mute(site);
    return false;
  }
  site->hits++;
  bool jumped_to_own_start = top && top->entry == site && top->stack == stack;
  if (jumped_to_own_start || thread->depth == MAX_DEPTH) return false;
  return !inside_vendor || site->role == OPERATOR || site->role == THROW;
}

static void open_frame(Thread *thread, Site *site, uint64_t stack) {
  uint64_t return_address = *(uint64_t *)stack;
  Frame frame = {stack, return_address, site, return_site(return_address)};
  emit(thread, ENTER, site, return_address);
  if (!frame.return_site) { // its end would go unnoticed, and later calls would seem to be inside it
    emit(thread, RETURN, site, 0);
    return;
  }
  frame.return_site->waiting++;
  patch(frame.return_site);
  if (site->role == THROW) thread->throwing = true;
  thread->frames[thread->depth++] = frame;
}

// Performs the usual first instructions here. That saves a second trap, and the breakpoint stays
// in place for other threads.
static bool emulate(const Site *site, greg_t *registers) {
  static const int numbered[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                 REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  const uint8_t first = site->original, *rest = site->code + 1;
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

static void on_breakpoint(Thread *thread, Site *site, greg_t *registers) {
  uint64_t stack = registers[REG_RSP];
  registers[REG_RIP] = (greg_t)site->code;
  close_frames(thread, stack, (uint64_t)site->code);
  if (armed(site) && admit(thread, site, stack)) open_frame(thread, site, stack);
  if ((armed(site) || site->waiting) && !emulate(site, registers)) {
    site->stepping++;
    thread->stepping = site;
    registers[REG_EFL] |= TRAP_FLAG;
  }
  patch(site);
}

static void on_trap(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  int saved_errno = errno;
  if (!current) {
    if (!(current = allocate(sizeof(Thread)))) _exit(ENOMEM);
    current->id = (uint32_t)syscall(SYS_gettid);
  }
  lock();
  Site *site = current->stepping ? current->stepping : slot(registers[REG_RIP] - 1);
  if (info->si_code <= 0 || !site->code || site->original == INT3) {
    // Not ours: the program raised SIGTRAP itself, and gets what it would have got.
    sigaction(number, &previous_action, NULL);
    raise(number);
  } else if (current->stepping) {
    registers[REG_EFL] &= ~TRAP_FLAG;
    current->stepping = NULL;
    site->stepping--;
    patch(site);
  } else {
    on_breakpoint(current, site, registers);
  }
  unlock();
  errno = saved_errno;
}

// The C library runs with signals blocked at times, when a trap would be fatal.
static int note_code_ranges(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size, (void)unused;
  static const char *const untouchable[] = {"/libc.so", "/libc-", "/libpthread", "/ld-", "linux-vdso"};
  for (size_t i = 0; i < sizeof untouchable / sizeof *untouchable; i++)
    if (strstr(module->dlpi_name, untouchable[i])) return 0;
  for (int i = 0; i < module->dlpi_phnum && range_count < MAX_RANGES; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
    ranges[range_count].start = module->dlpi_addr + segment->p_vaddr;
    ranges[range_count].end = ranges[range_count].start + segment->p_memsz;
    range_count++;
  }
  return 0;
}

// The functions below return 0 or an errno value.

int opwalk_open(const char *path, uint64_t call_budget) {
  size_t size = sizeof(Log) + call_budget * EVENTS_PER_CALL * sizeof(Event);
  int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return errno;
  journal = ftruncate(file, (off_t)size) ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  int error = journal == MAP_FAILED ? errno : 0;
  close(file);
  if (error) return error;
  sites = allocate(sizeof(Site) << SITE_BITS);
  muted = allocate(sizeof(Site *) * MAX_SITES);
  if (!sites || !muted) return ENOMEM;
  madvise(sites, sizeof(Site) << SITE_BITS, MADV_HUGEPAGE); // it is filled in random order
  max_calls = call_budget;
  process = getpid();
  struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  return sigaction(SIGTRAP, &action, &previous_action) ? errno : 0;
}

// Plants one library's entries, which are sorted by address.
int opwalk_plant(const Planned *plan, uint64_t count) {
  if (!count) return 0;
  if (site_count + count > MAX_SITES) return E2BIG;
  if (make_writable(plan[0].address, plan[count - 1].address)) return errno;
  range_count = 0;
  dl_iterate_phdr(note_code_ranges, NULL);
  lock();
  for (uint64_t i = 0; i < count; i++) {
    Site *site = slot(plan[i].address);
    if (!site->code) claim(site, plan[i].address);
    site->role = (uint8_t)plan[i].role;
    patch(site);
  }
  unlock();
  return 0;
}

int opwalk_pause(int pause) {
  lock();
  paused = pause;
  if (!paused) new_epoch();
  unlock();
  return 0;
}
