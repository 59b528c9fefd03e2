// The terminal of `srun --pty`, where Slurm shows none of a plugin's messages.
#pragma once

// In slurmstepd, while the tasks wait to start. The step's output then lasts until the release.
void hold_terminal(void);
void release_terminal(void);

// Does nothing if no terminal is held, and never waits.
void say_on_terminal(const char* line);
