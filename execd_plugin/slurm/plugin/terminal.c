#include "terminal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "stepd_thread.h"

enum { kLongestLaunchSeconds = 10 };

static int terminal = -1;

// Where a launch fails after its admission, slurmstepd calls us no more until the terminal has been
// closed, or five minutes have passed. So a thread closes it unless a task starts in time.
static struct {
  bool is_running;
  pthread_t thread;
  sem_t* launched;
} guard;

static void* close_unless_launched(void* unused) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kLongestLaunchSeconds;
  if (TEMP_FAILURE_RETRY(sem_timedwait(guard.launched, &deadline)) != 0) {
    close(terminal);
    terminal = -1;
  }
  return unused;
}

// After this, `terminal` is the caller's alone.
static void stop_guard(void) {
  if (!guard.is_running) return;
  guard.is_running = false;
  sem_post(guard.launched);
  pthread_join(guard.thread, NULL);
}

// slurmstepd has the master side. No name is looked up, so the job's user cannot lead us elsewhere.
void hold_terminal(sem_t* launched) {
  DIR* files = opendir("/proc/self/fd");
  if (files == NULL) return;
  for (const struct dirent* entry = NULL; terminal < 0 && (entry = readdir(files)) != NULL;) {
    const int fd = (int)strtol(entry->d_name, NULL, 10);
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISCHR(status.st_mode) || status.st_rdev != makedev(5, 2))
      continue;
    // The output of `srun --unbuffered` goes through a raw terminal too, and may be data.
    struct termios mode;
    if (tcgetattr(fd, &mode) != 0 || (mode.c_oflag & OPOST) == 0) continue;
    terminal = ioctl(fd, TIOCGPTPEER, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  }
  closedir(files);
  if (terminal < 0) return;
  guard.launched = launched;
  guard.is_running = start_quiet_thread(&guard.thread, close_unless_launched) == 0;
}

void release_terminal(void) {
  stop_guard();
  if (terminal >= 0) close(terminal);
  terminal = -1;
}

// A program that was killed may have left the terminal in raw mode.
void say_on_terminal(const char* line) {
  stop_guard();
  if (terminal >= 0) dprintf(terminal, "pinfold: %s\r\n", line);
}
