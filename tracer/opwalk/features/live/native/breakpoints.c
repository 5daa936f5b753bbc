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

#include "sigtrap.h"
#include "step.h"

// Role, Planned, EventKind, Event and Log are mirrored in ../plan.py and ../native_log.py.
// With IN_SLOT, the planned address is that of a GOT slot, which holds the function's.
typedef enum { NO_ENTRY, FUNCTION, OPERATOR, VENDOR, THROW, CATCH, IN_SLOT = 8 } Role;
typedef struct { uint64_t address, role; } Planned;
// After LOOP a function's calls are left out, and after MUTE they are not even seen.
// UNWATCHED is an entry whose return cannot be seen.
typedef enum { ENTER, RETURN, UNWIND, LOOP, MUTE, UNWATCHED } EventKind;
typedef struct {
  uint64_t time, address, caller, stack, arguments[4];
  uint32_t thread, epoch, kind;
} Event;
typedef struct { uint64_t events, calls; Event event[]; } Log;

enum {
  INT3 = 0xcc,
  PAGE = 4096,
  SITE_BITS = 21,
  MAX_SITES = (1 << SITE_BITS) / 4 * 3,
  MAX_RANGES = 4096,
  MAX_DEPTH = 16384,
  EVENTS_PER_CALL = 4,
  // A function entered more often than this, with no operator in between, is in an inner loop.
  // Its further calls get quiet frames, which are written only if something inside them is.
  LOOP_LIMIT = 32,
  // After this many of those it loses its breakpoint for the epoch. Each epoch forgives LOOP_LIMIT.
  QUIET_LIMIT = 1024,
};

typedef struct {
  uint8_t *code;
  uint64_t planned;  // the address that events name it by
  uint32_t epoch;    // the epoch that `hits` was counted in
  uint32_t waiting;  // frames that will return here
  uint16_t quiet_hits;
  uint8_t hits, import_hits, original, role;
  bool muted, retired; // it has no breakpoint now; it has lost it in this epoch
} Site;

typedef struct {
  Event event;
  Site *entry, *return_site;
} Frame;

typedef struct {
  uint32_t id, depth;
  uint32_t written; // the frames beyond these are quiet
  bool throwing;
  Step step;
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
static uint32_t importer; // the thread whose calls are an import's, or 0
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
  uint8_t byte = armed(site) || site->waiting ? INT3 : site->original;
  // Writing to a page of code empties the processor's pipeline, even if nothing changes.
  if (*site->code != byte) *(volatile uint8_t *)site->code = byte;
}

static int make_writable(uint64_t first, uint64_t last) {
  uint64_t start = first & -(uint64_t)PAGE;
  return mprotect((void *)start, last + 1 - start, PROT_READ | PROT_WRITE | PROT_EXEC);
}

// NULL for code that must not be patched, such as the C library's or a JIT's.
static Site *site_at(uint64_t address) {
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

static Event happening(const Thread *thread, EventKind kind, const Site *site) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  uint64_t time = (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
  return (Event){time, site->planned, .thread = thread->id, .epoch = epoch, .kind = kind};
}

static void emit(Event event) {
  if (finished) return;
  journal->event[journal->events] = event;
  atomic_signal_fence(memory_order_release);
  journal->calls += event.kind == ENTER || event.kind == UNWATCHED;
  if (++journal->events == max_calls * EVENTS_PER_CALL) journal->calls = max_calls;
  finished = journal->calls == max_calls;
}

static void write_frames(Thread *thread) {
  while (thread->written < thread->depth) emit(thread->frames[thread->written++].event);
}

static bool is_live(const Frame *frame, uint64_t stack) {
  return frame->event.stack >= stack && *(uint64_t *)frame->event.stack == frame->event.caller;
}

// Frames end by stack pointer, not by counting returns: a tail call shares its caller's return, and
// an exception skips returns altogether. A frame whose return slot was reused has ended too, with
// all those inside it.
static void close_frames(Thread *thread, uint64_t stack, uint64_t address) {
  uint32_t live = 0;
  while (live < thread->depth && is_live(&thread->frames[live], stack)) live++;
  while (thread->depth > live) {
    Frame *frame = &thread->frames[thread->depth - 1];
    bool returned = frame->event.caller == address && frame->event.stack + 8 == stack;
    bool unwound = frame->entry->role == THROW || (thread->throwing && !returned);
    if (thread->written > --thread->depth) {
      thread->written--;
      emit(happening(thread, unwound ? UNWIND : RETURN, frame->entry));
    }
    frame->return_site->waiting--;
    patch(frame->return_site);
    if (!thread->depth) thread->throwing = false;
    if (frame->entry->role == OPERATOR) new_epoch();
    if (frame->entry->role == VENDOR) unmute_all();
  }
}

static void retire(const Thread *thread, Site *site) {
  if (!site->retired) emit(happening(thread, MUTE, site));
  site->retired = true;
  mute(site);
}

// Whether this entry deserves a frame. Sites that would only waste time are muted on the way.
static bool admit(Thread *thread, Site *site, uint64_t stack) {
  const Frame *top = thread->depth ? &thread->frames[thread->depth - 1] : NULL;
  // A catch only has to close the frames that were left, before a new call can take their place.
  if (site->role == CATCH) return false;
  bool inside_vendor = top && top->entry->role == VENDOR;
  // With no frame above it, vendor code is a worker of the vendor's own thread pool.
  if (paused || finished || (site->role == VENDOR && (inside_vendor || !top))) {
    mute(site);
    return false;
  }
  bool importing = thread->id == importer;
  if (site->role == OPERATOR && !importing) new_epoch();
  if (site->epoch != epoch) {
    site->epoch = epoch, site->hits = site->import_hits = 0, site->retired = false;
    site->quiet_hits -= site->quiet_hits < LOOP_LIMIT ? site->quiet_hits : LOOP_LIMIT;
  }
  if (importing) {
    if (site->role != OPERATOR && ++site->import_hits > LOOP_LIMIT) retire(thread, site);
    return false;
  }
  if (site->role != THROW && site->hits <= LOOP_LIMIT && ++site->hits > LOOP_LIMIT)
    emit(happening(thread, LOOP, site));
  if (site->hits > LOOP_LIMIT) {
    if (site->quiet_hits == QUIET_LIMIT) {
      retire(thread, site);
      return false;
    }
    site->quiet_hits++;
  }
  bool jumped_to_own_start = top && top->entry == site && top->event.stack == stack;
  if (jumped_to_own_start || thread->depth == MAX_DEPTH) return false;
  return !inside_vendor || site->role == OPERATOR || site->role == THROW;
}

static void open_frame(Thread *thread, Site *site, const greg_t *registers) {
  uint64_t stack = registers[REG_RSP], caller = *(uint64_t *)stack;
  Site *return_site = site_at(caller);
  Event event = happening(thread, return_site ? ENTER : UNWATCHED, site);
  event.stack = stack, event.caller = caller;
  static const int arguments[] = {REG_RDI, REG_RSI, REG_RDX, REG_RCX};
  for (int i = 0; i < 4; i++) event.arguments[i] = registers[arguments[i]];
  thread->frames[thread->depth++] = (Frame){event, site, return_site};
  if (site->hits <= LOOP_LIMIT) write_frames(thread);
  if (!return_site) { // later calls would seem to be inside it
    if (thread->written > --thread->depth) thread->written--;
    return;
  }
  return_site->waiting++;
  patch(return_site);
  if (site->role == THROW) thread->throwing = true;
}

static void on_breakpoint(Thread *thread, Site *site, ucontext_t *context) {
  greg_t *registers = context->uc_mcontext.gregs;
  uint64_t stack = registers[REG_RSP];
  registers[REG_RIP] = (greg_t)site->code;
  close_frames(thread, stack, (uint64_t)site->code);
  if (armed(site) && admit(thread, site, stack)) open_frame(thread, site, registers);
  if (armed(site) || site->waiting) begin_step(&thread->step, site->code, site->original, context);
  patch(site);
}

static Thread *new_thread(void) {
  Thread *thread = allocate(sizeof(Thread));
  uint8_t *copy = allocate(PAGE);
  if (!thread || !copy || make_writable((uint64_t)copy, (uint64_t)copy)) _exit(ENOMEM);
  thread->id = (uint32_t)syscall(SYS_gettid);
  thread->step.copy = copy;
  return thread;
}

static void on_trap(int number, siginfo_t *info, void *context) {
  (void)number;
  int saved_errno = errno;
  if (!current) current = new_thread();
  bool ours = info->si_code > 0; // else it was sent
  if (ours && info->si_code == TRAP_TRACE && current->step.code) {
    finish_step(&current->step, context);
  } else if (ours) {
    lock();
    Site *site = slot(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - 1);
    ours = site->code && site->original != INT3;
    if (ours) on_breakpoint(current, site, context);
    unlock();
  }
  errno = saved_errno;
  if (!ours) forward_sigtrap(info, context);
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
  // Steps need memory that is both writable and executable, which some systems forbid.
  uint8_t *trial = allocate(PAGE);
  if (!trial || make_writable((uint64_t)trial, (uint64_t)trial)) return errno;
  return reserve_sigtrap(on_trap);
}

// Plants one library's entries: its functions, sorted by address, and then its slots.
int opwalk_plant(const Planned *plan, uint64_t count) {
  if (site_count + count > MAX_SITES) return E2BIG;
  uint64_t functions = count;
  while (functions && plan[functions - 1].role & IN_SLOT) functions--;
  if (functions && make_writable(plan[0].address, plan[functions - 1].address)) return errno;
  range_count = 0;
  dl_iterate_phdr(note_code_ranges, NULL);
  lock();
  for (uint64_t i = 0; i < count; i++) {
    Site *site = i < functions ? slot(plan[i].address) : site_at(*(uint64_t *)plan[i].address);
    if (i >= functions && (!site || site->role != NO_ENTRY)) continue;
    if (!site->code) claim(site, plan[i].address);
    site->planned = plan[i].address;
    site->role = (uint8_t)(plan[i].role & ~(uint64_t)IN_SLOT);
    patch(site);
  }
  unlock();
  return 0;
}

// Python is about to record a call of its own inside this thread's frames.
int opwalk_write_frames(void) {
  if (!current || current->written == current->depth) return 0;
  lock();
  write_frames(current);
  unlock();
  return 0;
}

int opwalk_pause(int pause) {
  lock();
  paused = pause;
  importer = 0;
  if (!paused) new_epoch();
  unlock();
  return 0;
}

// Other threads go on being recorded.
int opwalk_pause_thread(void) {
  lock();
  importer = (uint32_t)syscall(SYS_gettid);
  unlock();
  return 0;
}
