// The bare calls on cgroups that floor.c and duties.c are made of. Each ends the program if it
// fails.
#pragma once

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char kMemory[] = "268435456";

static int make(int parent, const char* name) {
  if (mkdirat(parent, name, 0755) != 0) err(1, "make %s", name);
  return openat(parent, name, O_PATH | O_CLOEXEC);
}

static void remove_both(int root, int job, const char* name) {
  if (unlinkat(job, name, AT_REMOVEDIR) != 0 || unlinkat(root, name, AT_REMOVEDIR) != 0) {
    err(1, "remove %s", name);
  }
}

static void set(int group, const char* name, const char* value) {
  const int file = openat(group, name, O_WRONLY);
  if (write(file, value, strlen(value)) < 0) err(1, "write %s", name);
  close(file);
}

static void get(int group, const char* name) {
  char text[1024];
  const int file = openat(group, name, O_RDONLY);
  if (read(file, text, sizeof text) < 0) err(1, "read %s", name);
  close(file);
}

static int status_of(pid_t child) {
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0) err(1, "run the command");
  return status;
}
