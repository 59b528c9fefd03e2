// cpuset_writes NARROW WIDE ROOT FILE...: the least that moves shared jobs out of a dedicated job's
// way and back. It writes NARROW to each FILE in ROOT and then WIDE, and prints the seconds taken.
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void write_each(int root, char** files, const char* cpus) {
  for (; *files != NULL; ++files) {
    const int file = openat(root, *files, O_WRONLY);
    if (write(file, cpus, strlen(cpus)) < 0) err(1, "write %s", *files);
    close(file);
  }
}

int main(int argc, char** argv) {
  if (argc < 5) errx(2, "usage: cpuset_writes NARROW WIDE ROOT FILE...");
  const int root = open(argv[3], O_PATH);
  const double began = now();
  write_each(root, argv + 4, argv[1]);
  write_each(root, argv + 4, argv[2]);
  printf("%.9f\n", now() - began);
  return 0;
}
