// Keeps SIGTRAP for the recorder, whatever the program does with signals.
#pragma once
#include <signal.h>

// Returns 0 or an errno value.
int reserve_sigtrap(void (*handler)(int, siginfo_t *, void *));
// Gives the program a SIGTRAP that is not the recorder's, as the kernel would have.
void forward_sigtrap(siginfo_t *info, void *context);
