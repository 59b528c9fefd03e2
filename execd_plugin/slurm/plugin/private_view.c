#include "private_view.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include <slurm/spank.h>

#include "call.h"

static char* path_in(const char* reply, const char* name) {
  return next_field(&reply, name);
}

static bool enter_ipc(const char* file) {
  if (file == NULL) return true;
  const int space = open(file, O_RDONLY | O_CLOEXEC);
  if (space < 0) return false;
  const bool entered = setns(space, CLONE_NEWIPC) == 0;
  close(space);
  return entered;
}

static bool bind_directory(const char* source, const char* target) {
  return source == NULL || mount(source, target, NULL, MS_BIND, NULL) == 0;
}

static bool enter_directories(const char* tmp, const char* shm) {
  if (tmp == NULL && shm == NULL) return true;
  return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
         bind_directory(tmp, "/tmp") && bind_directory(shm, "/dev/shm");
}

bool has_private_view(const char* reply) {
  // Another field always comes first.
  return strstr(reply, "\ntmp ") != NULL || strstr(reply, "\nshm ") != NULL ||
         strstr(reply, "\nipc ") != NULL;
}

bool enter_private_view(const char* reply) {
  char* tmp = path_in(reply, "tmp");
  char* shm = path_in(reply, "shm");
  char* ipc = path_in(reply, "ipc");
  const bool entered = enter_ipc(ipc) && enter_directories(tmp, shm);
  if (!entered) {
    slurm_error(
        "pinfold: cannot enter the job's private /tmp, /dev/shm or IPC: %s; an admin can run "
        "'pinfold doctor'",
        strerror(errno));
  }
  free(tmp);
  free(shm);
  free(ipc);
  return entered;
}
