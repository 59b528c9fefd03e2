// The terminal of `srun --pty`, where Slurm shows none of a plugin's messages.
#pragma once

#include <semaphore.h>

// In slurmstepd, while the tasks wait to start. The step's output then lasts until the release,
// provided that a task posts `launched` within a few seconds.
void hold_terminal(sem_t* launched);
void release_terminal(void);

// Does nothing if no terminal is held, and never waits.
void say_on_terminal(const char* line);
