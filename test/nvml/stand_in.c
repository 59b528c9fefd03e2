// A stand-in for libnvidia-ml.so.1. At every call it reads what to say from the file beside it,
// <its own path>.txt, so a test copies the library and then rewrites that file as it goes:
//
//   card UUID MINOR BYTES      a card; the lines below are about it
//   instance UUID GI CI BYTES  a MIG instance of the card; the lines below are about that
//   mig                        MIG mode, even with no instance
//   compute PID BYTES          a process in the compute list; -1 is "not available"
//   graphics PID BYTES
//   mps PID BYTES              a client of an MPS server
//   sample PID PERCENT TIME    a utilisation sample; without TIME it is always new
//   busy PERCENT | ecc COUNT   the card's utilisation; its uncorrected errors
//   fault lost|hang|crash      of the card; before any card, of nvmlInit
//   records BYTES              the size of _v3's process records
//   growing                    each of the first two calls for a list finds it larger than its room
//   without SUFFIX             the functions whose names end so answer "not supported"
//
// Built with -DOLD_DRIVER, it lacks every function that a driver of 2018 lacked.
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef unsigned long long Figure;
typedef uintptr_t Handle;  // card number * 256 + instance number, both from 1; 0 is the driver

enum { SUCCESS, INVALID = 2, NOT_SUPPORTED, NOT_FOUND = 6, TOO_SMALL, NOT_LOADED = 9, LOST = 15 };
enum { MAX_LINES = 4096, MIG_SLOTS = 7, MILLIWATTS = 200000 };

typedef struct {
  Handle owner;
  char key[16];
  char word[64];
  Figure numbers[3];
} Line;

static __thread Line* lines;
static __thread size_t line_count;

static void unload(const int* code) {
  (void)code;
  free(lines);
  lines = NULL;
}

static void load(void) {
  Dl_info self;
  dladdr((void*)load, &self);
  char text[4200];
  snprintf(text, sizeof text, "%s.txt", self.dli_fname);
  lines = malloc(MAX_LINES * sizeof *lines);
  line_count = 0;
  FILE* file = fopen(text, "re");
  if (file == NULL) return;
  for (Handle owner = 0; line_count < MAX_LINES && fgets(text, sizeof text, file) != NULL;) {
    Line line = {0};
    Figure* n = line.numbers;
    if (sscanf(text, "%15s %63s %llu %llu %llu", line.key, line.word, n, n + 1, n + 2) < 1)
      continue;
    if (strcmp(line.key, "card") == 0) owner = (owner / 256 + 1) * 256;
    if (strcmp(line.key, "instance") == 0) ++owner;
    line.owner = owner;
    lines[line_count++] = line;
  }
  fclose(file);
}

// The first line about `owner` with this key that comes after `after`, which may be null.
static const Line* next(const Line* after, Handle owner, const char* key) {
  for (const Line* line = after ? after + 1 : lines; line < lines + line_count; ++line) {
    if (line->owner == owner && strcmp(line->key, key) == 0) return line;
  }
  return NULL;
}
#define EACH(line, owner, key) for (const Line*(line) = NULL; ((line) = next(line, owner, key));)

static Figure figure(Handle owner, const char* key, Figure otherwise) {
  const Line* line = next(NULL, owner, key);
  return line ? strtoull(line->word, NULL, 10) : otherwise;
}

static Handle card_of(Handle handle) {
  return handle / 256 * 256;
}

static const Line* heading(Handle handle) {
  return next(NULL, handle, handle == card_of(handle) ? "card" : "instance");
}

static bool in_mig_mode(Handle handle) {
  return heading(card_of(handle) + 1) || next(NULL, card_of(handle), "mig");
}

static int enter(Handle handle, const char* function) {
  load();
  const Line* fault = next(NULL, card_of(handle), "fault");
  if (fault && strcmp(fault->word, "crash") == 0) {
    signal(SIGSEGV, SIG_DFL);  // a sanitizer would take it for a finding
    raise(SIGSEGV);
  }
  while (fault && strcmp(fault->word, "hang") == 0) pause();
  if (fault) return handle == 0 ? NOT_LOADED : LOST;
  if (handle != 0 && !heading(handle)) return INVALID;
  EACH(line, card_of(handle), "without") {
    const char* found = strstr(function, line->word);
    if (found && strlen(found) == strlen(line->word)) return NOT_SUPPORTED;
  }
  return SUCCESS;
}
#define ENTER(handle)                                                           \
  __attribute__((cleanup(unload))) const int entered = enter(handle, __func__); \
  if (entered != SUCCESS) return entered

static Figure microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

const char* nvmlErrorString(int code) {
  return code == LOST ? "GPU is lost" : code == NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlInit_v2(void) {
  ENTER(0);
  return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  ENTER(0);
  *count = line_count ? lines[line_count - 1].owner / 256 : 0;
  return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  *handle = (index + 1) * 256UL;
  ENTER(*handle);
  return SUCCESS;
}

int nvmlDeviceGetUUID(Handle handle, char* text, unsigned size) {
  ENTER(handle);
  snprintf(text, size, "%s", heading(handle)->word);
  return SUCCESS;
}

int nvmlDeviceGetName(Handle handle, char* text, unsigned size) {
  ENTER(handle);
  snprintf(text, size, "Stand-in");
  return SUCCESS;
}

int nvmlDeviceGetMinorNumber(Handle handle, unsigned* minor) {
  ENTER(handle);
  *minor = heading(handle)->numbers[0];
  return SUCCESS;
}

// The first card is 0000:b1:00.0, the second 0000:b2:00.0.
int nvmlDeviceGetPciInfo_v3(Handle handle, char* info) {
  ENTER(handle);
  const unsigned numbers[5] = {0, 0xb0 + handle / 256};
  snprintf(info, 16, "0000:%02X:00.0", numbers[1] & 255);
  memcpy(info + 16, numbers, sizeof numbers);
  snprintf(info + 16 + sizeof numbers, 32, "00000000:%02X:00.0", numbers[1]);
  return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(Handle handle, Figure total_free_used[3]) {
  ENTER(handle);
  Figure used = 0;
  EACH(line, handle, "compute") used += line->numbers[0] == -1ULL ? 0 : line->numbers[0];
  total_free_used[0] = heading(handle)->numbers[handle == card_of(handle) ? 1 : 2];
  total_free_used[1] = total_free_used[0] - used;
  total_free_used[2] = used;
  return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(Handle handle, unsigned gpu_memory[2]) {
  ENTER(handle);
  gpu_memory[0] = gpu_memory[1] = figure(handle, "busy", 0);
  return in_mig_mode(handle) ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetPowerUsage(Handle handle, unsigned* milliwatts) {
  ENTER(handle);
  *milliwatts = MILLIWATTS;
  return SUCCESS;
}

int nvmlDeviceGetTemperature(Handle handle, unsigned sensor, unsigned* celsius) {
  ENTER(handle);
  *celsius = 61;
  return sensor == 0 ? SUCCESS : INVALID;
}

int nvmlDeviceGetTotalEccErrors(Handle handle, unsigned type, unsigned counter, Figure* count) {
  ENTER(handle);
  *count = type == 1 && counter == 0 ? figure(handle, "ecc", 0) : 0;
  return SUCCESS;
}

int nvmlDeviceGetProcessUtilization(Handle handle, void* out, unsigned* count, Figure cursor) {
  ENTER(handle);
  if (in_mig_mode(handle)) return NOT_SUPPORTED;
  struct Sample {
    unsigned pid;
    Figure time;
    unsigned sm, memory, encoder, decoder;
  }* samples = out;
  const unsigned room = *count;
  *count = 0;
  EACH(line, handle, "sample") {
    const Figure time = line->numbers[1] ? line->numbers[1] : microseconds();
    if (time <= cursor || ++*count > room) continue;
    samples[*count - 1] =
        (struct Sample){.pid = strtoul(line->word, NULL, 10), .time = time, .sm = line->numbers[0]};
  }
  return *count > room ? TOO_SMALL : *count == 0 ? NOT_FOUND : SUCCESS;
}

static int list(Handle handle, const char* key, size_t size, unsigned* count, char* records) {
  static __thread unsigned calls;
  const unsigned room = *count;
  if (next(NULL, handle, "growing") && ++calls % 3 != 0) {
    ++*count;
    return TOO_SMALL;
  }
  *count = 0;
  EACH(line, handle, key) {
    if (++*count > room) continue;
    // The last word of a wide record is protected memory, here an amount that looks like a pid.
    const Figure record[4] = {strtoul(line->word, NULL, 10), line->numbers[0], -1ULL, 2 << 20};
    memcpy(records + (*count - 1) * size, record, size);
  }
  return *count > room ? TOO_SMALL : SUCCESS;
}
#define LIST(function, key, size)                               \
  int function(Handle handle, unsigned* count, char* records) { \
    ENTER(handle);                                              \
    return list(handle, key, size, count, records);             \
  }

LIST(nvmlDeviceGetComputeRunningProcesses, "compute", 16)
LIST(nvmlDeviceGetGraphicsRunningProcesses, "graphics", 16)

#ifndef OLD_DRIVER
LIST(nvmlDeviceGetComputeRunningProcesses_v2, "compute", 24)
LIST(nvmlDeviceGetGraphicsRunningProcesses_v2, "graphics", 24)
LIST(nvmlDeviceGetMPSComputeRunningProcesses_v2, "mps", 24)
LIST(nvmlDeviceGetComputeRunningProcesses_v3, "compute", figure(handle, "records", 24))
LIST(nvmlDeviceGetGraphicsRunningProcesses_v3, "graphics", figure(handle, "records", 24))

int nvmlDeviceGetMemoryInfo_v2(Handle handle, Figure version_total_reserved_free_used[5]) {
  Figure* out = version_total_reserved_free_used;
  if ((unsigned)out[0] != 0x02000028) return INVALID;
  const int code = nvmlDeviceGetMemoryInfo(handle, out + 2);
  out[1] = out[2];
  out[2] = 0;
  return code;
}

int nvmlDeviceGetTotalEnergyConsumption(Handle handle, Figure* millijoules) {
  ENTER(handle);
  *millijoules = microseconds() * (MILLIWATTS / 1000) / 1000;
  return SUCCESS;
}

int nvmlDeviceGetMigMode(Handle handle, unsigned* mode, unsigned* pending) {
  ENTER(handle);
  *mode = *pending = in_mig_mode(handle);
  return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned* count) {
  ENTER(handle);
  *count = MIG_SLOTS;
  return SUCCESS;
}

// Slot 0 is always empty.
int nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned slot, Handle* instance) {
  ENTER(handle);
  *instance = handle + slot;
  return slot > 0 && heading(*instance) ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(Handle handle, unsigned* id) {
  ENTER(handle);
  *id = heading(handle)->numbers[0];
  return SUCCESS;
}

int nvmlDeviceGetComputeInstanceId(Handle handle, unsigned* id) {
  ENTER(handle);
  *id = heading(handle)->numbers[1];
  return SUCCESS;
}
#endif
