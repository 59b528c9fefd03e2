// A task's variables, from the reply that admitted its step.
#pragma once

#include <stdint.h>

#include <slurm/spank.h>

// Call it in the task, as its user.
void set_task_environment(spank_t spank, const char* reply);
