// ranks MIB:MILLISECONDS...: an MPI program. Rank n holds the memory and uses the CPU time of the
// nth argument, all at the same time. Then each prints a line of JSON with what it has measured of
// itself.
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// MPI_Barrier spins, which would give all ranks the same CPU time.
static void await_others(void) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; !done; usleep(50000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static long anonymous_bytes(void) {
  FILE* status = fopen("/proc/self/status", "re");
  if (status == NULL) err(1, "/proc/self/status");
  long kib = 0;
  for (char line[256]; fgets(line, sizeof line, status) != NULL;) {
    if (strncmp(line, "RssAnon:", 8) == 0) kib = strtol(line + 8, NULL, 10);
  }
  fclose(status);
  return kib << 10;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int count = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  if (argc != count + 1) errx(2, "give MIB:MILLISECONDS for each of the %d ranks", count);
  char* rest = NULL;
  const size_t size = strtoul(argv[rank + 1], &rest, 10) << 20;
  const clock_t end = clock() + strtol(rest + 1, NULL, 10) * (CLOCKS_PER_SEC / 1000);

  char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) err(1, "mmap");
  for (size_t i = 0; i < size; i += 4096) memory[i] = 1;
  while (clock() < end) {
    for (volatile int spin = 0; spin < 1000000; spin++) {
    }
  }
  await_others();
  sleep(3);  // for a few samples
  const long held = anonymous_bytes();
  MPI_Finalize();

  char host[64] = "";
  gethostname(host, sizeof host - 1);
  printf("{\"rank\":%d,\"host\":\"%s\",\"held_bytes\":%ld,\"cpu_seconds\":%.3f}\n", rank, host,
         held, (double)clock() / CLOCKS_PER_SEC);
  return 0;
}
