// leave segment MIB: fills a System V segment of that size, prints its id, and leaves it behind.
// leave files COUNT: makes so many empty files in the current directory, 1,000 in each
// subdirectory. leave depth COUNT: makes so many directories there, each inside the last.
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

static void leave_segment(size_t size) {
  const int id = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
  volatile char* memory = shmat(id, NULL, 0);
  if ((long)memory == -1) err(1, "shmat");
  for (size_t at = 0; at < size; at += 4096) memory[at] = 1;
  printf("%d\n", id);
}

static void leave_files(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    char name[64];
    snprintf(name, sizeof name, "%zu", i / 1000);
    if (i % 1000 == 0 && mkdir(name, 0700) != 0) err(1, "%s", name);
    snprintf(name, sizeof name, "%zu/%zu", i / 1000, i);
    if (mknod(name, S_IFREG | 0600, 0) != 0) err(1, "%s", name);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const size_t count = strtoul(argv[2], NULL, 10);
  if (strcmp(argv[1], "segment") == 0) leave_segment(count << 20);
  if (strcmp(argv[1], "files") == 0) leave_files(count);
  for (size_t i = 0; strcmp(argv[1], "depth") == 0 && i < count; ++i) {
    if (mkdir("deeper", 0700) != 0 || chdir("deeper") != 0) err(1, "deeper");
  }
  return 0;
}
