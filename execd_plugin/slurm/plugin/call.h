// Running pinfold-slurm for one event, as src/helper/process.h does for the rest of Pinfold.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The helper's command line. Begin with {0}.
struct command {
  char** words;
  size_t count;
  bool is_incomplete;  // memory ran out
};

// Leaves out an option that has no value after its "=".
__attribute__((format(printf, 2, 3))) void add_word(struct command* command, const char* format,
                                                    ...);
void free_command(struct command* command);

// Returns the reply, which the caller frees. After a failure it logs the cause and returns NULL.
char* call_helper(const struct command* command);

// A reply is lines of a name and a value. This returns the value of the next line with this name,
// and moves *rest past that line. The caller frees it. NULL if there is no such line.
char* next_field(const char** rest, const char* name);
