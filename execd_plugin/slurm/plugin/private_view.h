// Gives a task its job's private /tmp, /dev/shm and IPC, as src/scratch/view.cpp does elsewhere.
#pragma once

#include <stdbool.h>

bool has_private_view(const char* reply);
// In the task, as root. The fields tmp, shm and ipc of `reply` are the paths. It logs a failure.
bool enter_private_view(const char* reply);
