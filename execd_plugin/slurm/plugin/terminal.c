#include "terminal.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

static int terminal = -1;

// slurmstepd has the master side. No name is looked up, so the job's user cannot lead us elsewhere.
void hold_terminal(void) {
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
}

void release_terminal(void) {
  if (terminal >= 0) close(terminal);
  terminal = -1;
}

// A program that was killed may have left the terminal in raw mode.
void say_on_terminal(const char* line) {
  if (terminal >= 0) dprintf(terminal, "pinfold: %s\r\n", line);
}
