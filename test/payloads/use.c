// use STEP...: uses memory in the ways that its arguments give, one after another.
//   fill MIB    fills more memory          sweep COUNT    goes over the last of that so often
//   free -      gives the last back        sleep MS
//   read FILE   reads it once              lock FILE      keeps it in memory
//   map FILE    maps it                    probe COUNT    reads so many of its pages at random
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kPage = 4096 };

static volatile char* area;
static size_t size;

static void map(size_t length, int file) {
  const int access = file < 0 ? PROT_READ | PROT_WRITE : PROT_READ;
  size = length;
  area = mmap(NULL, size, access, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  if (area == MAP_FAILED) err(1, "mmap");
}

static void sweep(size_t count) {
  while (count-- > 0) {
    for (size_t at = 0; at < size; at += kPage) area[at] = 1;
  }
}

static void probe(size_t count) {
  for (uint64_t state = 1; count > 0 && size > 0; --count) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    (void)area[(state >> 20) % size];
  }
}

static void use_file(const char* step, const char* path) {
  static char buffer[128 << 10];
  const int file = open(path, O_RDONLY);
  if (file < 0) err(1, "%s", path);
  if (strcmp(step, "read") == 0) {
    while (read(file, buffer, sizeof buffer) > 0) {
    }
  } else {
    map(lseek(file, 0, SEEK_END), file);
  }
  if (strcmp(step, "lock") == 0 && mlock((const void*)area, size) != 0) err(1, "mlock");
  close(file);
}

int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    const char* step = argv[i];
    const size_t number = strtoul(argv[i + 1], NULL, 10);
    if (strcmp(step, "fill") == 0) {
      map(number << 20, -1);
      sweep(1);
    } else if (strcmp(step, "sweep") == 0) {
      sweep(number);
    } else if (strcmp(step, "probe") == 0) {
      probe(number);
    } else if (strcmp(step, "free") == 0) {
      munmap((void*)area, size);
    } else if (strcmp(step, "sleep") == 0) {
      usleep(number * 1000);
    } else {
      use_file(step, argv[i + 1]);
    }
  }
  return 0;
}
