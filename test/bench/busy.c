// Jobs that give their monitor something new at every sample, and use little CPU time themselves.
// Each prints a line when it is under way, and ends with its input.
//
// usage: busy wakes   one process, which works for a moment twice a second
//        busy forks   24 workers, each of which starts a child twice a second, as a build does;
//                     a child works for a moment and lives for a quarter of a second
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kWorkers = 24, kPeriodMs = 500, kWorkBytes = 64 << 10 };

static bool input_stays_open_for(int milliseconds) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, milliseconds) == 0;
}

static void work(void) {
  char* memory = mmap(NULL, kWorkBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) _exit(1);
  memset(memory, 1, kWorkBytes);
  munmap(memory, kWorkBytes);
}

static void be_a_worker(int number) {
  input_stays_open_for(number * kPeriodMs / kWorkers);
  do {
    if (fork() == 0) {
      work();
      input_stays_open_for(kPeriodMs / 2);
      _exit(0);
    }
    wait(NULL);
  } while (input_stays_open_for(kPeriodMs / 2));
  _exit(0);
}

int main(int argc, char** argv) {
  const bool forks = argc == 2 && strcmp(argv[1], "forks") == 0;
  if (!forks && (argc != 2 || strcmp(argv[1], "wakes") != 0)) {
    fputs("usage: busy wakes|forks\n", stderr);
    return 2;
  }
  for (int number = 0; forks && number < kWorkers; ++number) {
    if (fork() == 0) be_a_worker(number);
  }
  puts("under way");
  fflush(stdout);
  while (!forks && input_stays_open_for(kPeriodMs)) work();
  while (wait(NULL) > 0) continue;
  return 0;
}
