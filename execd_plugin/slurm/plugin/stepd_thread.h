// With SlurmdParameters=contain_spank, Slurm runs some callbacks in a short-lived clone of
// slurmstepd. The clone shares its memory, but has a pid, descriptors and namespaces of its own. So
// the clone hands our work to a thread of the real slurmstepd, and waits for it.
#pragma once

#include <pthread.h>
#include <stdbool.h>

// A thread that takes no signal, since those are for Slurm's own. Returns 0 or an errno.
int start_quiet_thread(pthread_t* thread, void* (*work)(void*));

// Call it in slurmstepd itself. Returns 0 or an errno.
int start_stepd_thread(void);
void stop_stepd_thread(void);

// Returns what `work` does. Without the thread, it is a plain call.
bool run_in_stepd(bool (*work)(void*), void* argument);
