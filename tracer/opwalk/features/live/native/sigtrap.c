// A breakpoint is fatal if SIGTRAP is blocked or has another handler. So the C library's functions
// that could do either are replaced, in place, which also covers libraries that are loaded later.
#define _GNU_SOURCE
#include "sigtrap.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define BIT(number) ((uint64_t)1 << ((number) - 1))
// The C library keeps two signals for its threads.
#define NEVER_BLOCKED (BIT(SIGTRAP) | BIT(32) | BIT(33))
enum { HAS_RESTORER = 0x04000000, PAGE = 4096 };

// The kernel's form of `struct sigaction`.
typedef struct {
  void (*handler)(int);
  uint64_t flags;
  void (*restorer)(void);
  uint64_t mask;
} Action;

static Action recorders, programs;
// A child of vfork shares this memory but not the handlers, and runs no fork handler.
static pid_t owner;

static void become_owner(void) { owner = getpid(); }

static int exchange(int number, const Action *wanted, Action *previous) {
  return (int)syscall(SYS_rt_sigaction, number, wanted, previous, sizeof(uint64_t));
}

static uint64_t blockable(const sigset_t *set) {
  uint64_t mask;
  memcpy(&mask, set, sizeof mask);
  return mask & ~NEVER_BLOCKED;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
  if (number == 32 || number == 33) return errno = EINVAL, -1;
  Action wanted = {0}, previous = programs;
  if (action)
    wanted = (Action){action->sa_handler, (unsigned)action->sa_flags | HAS_RESTORER, recorders.restorer,
                      blockable(&action->sa_mask)};
  if (number != SIGTRAP || getpid() != owner) {
    if (exchange(number, action ? &wanted : NULL, &previous)) return -1;
  } else if (action) {
    programs = wanted;
    recorders.flags = (recorders.flags & ~(uint64_t)SA_RESTART) | (wanted.flags & SA_RESTART);
    exchange(SIGTRAP, &recorders, NULL);
  }
  if (old) {
    *old = (struct sigaction){.sa_handler = previous.handler, .sa_flags = (int)previous.flags};
    memcpy(&old->sa_mask, &previous.mask, sizeof previous.mask);
  }
  return 0;
}

static int set_mask(int how, const sigset_t *set, sigset_t *old) {
  uint64_t mask = set ? blockable(set) : 0;
  return (int)syscall(SYS_rt_sigprocmask, how, set ? &mask : NULL, old, sizeof mask);
}

static int set_thread_mask(int how, const sigset_t *set, sigset_t *old) { return set_mask(how, set, old) ? errno : 0; }

static int replace(void *library, const char *name, uintptr_t replacement) {
  uint8_t *code = library ? dlsym(library, name) : NULL, jump[12] = {0x48, 0xb8, [10] = 0xff, 0xe0};
  if (!code) return 0;
  memcpy(jump + 2, &replacement, sizeof replacement); // mov $replacement, %rax; jmp *%rax
  uintptr_t page = (uintptr_t)code & -(uintptr_t)PAGE;
  if (mprotect((void *)page, (uintptr_t)code + sizeof jump - page, PROT_READ | PROT_WRITE | PROT_EXEC)) return -1;
  memcpy(code, jump, sizeof jump);
  return 0;
}

int reserve_sigtrap(void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  if (exchange(SIGTRAP, NULL, &programs) || sigaction(SIGTRAP, &action, NULL) || exchange(SIGTRAP, NULL, &recorders))
    return errno;
  become_owner();
  pthread_atfork(NULL, NULL, become_owner);
  uint64_t trap = BIT(SIGTRAP);
  syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &trap, NULL, sizeof trap);
  // Before glibc 2.34, libpthread has copies of its own.
  static const char *const libraries[] = {"libc.so.6", "libpthread.so.0"};
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
    void *library = dlopen(libraries[i], RTLD_NOW | RTLD_NOLOAD);
    if (replace(library, "sigaction", (uintptr_t)set_action) || replace(library, "sigprocmask", (uintptr_t)set_mask) ||
        replace(library, "pthread_sigmask", (uintptr_t)set_thread_mask))
      return errno;
  }
  return 0;
}

void forward_sigtrap(siginfo_t *info, void *context) {
  Action action = programs;
  if (action.handler == SIG_IGN && info->si_code <= 0) return; // only one that was sent can be ignored
  if (action.handler == SIG_DFL || action.handler == SIG_IGN) {
    exchange(SIGTRAP, &(Action){.handler = SIG_DFL}, NULL);
    raise(SIGTRAP);
    return;
  }
  if (action.flags & SA_RESETHAND) programs.handler = SIG_DFL;
  uint64_t mask = blockable(&((ucontext_t *)context)->uc_sigmask) | (action.mask & ~NEVER_BLOCKED);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
  // A handler that takes only the number ignores the rest.
  ((void (*)(int, siginfo_t *, void *))(uintptr_t)action.handler)(SIGTRAP, info, context);
}
