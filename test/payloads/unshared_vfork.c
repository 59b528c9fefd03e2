// A library for LD_PRELOAD whose vfork shares no memory, like that of valgrind and qemu-user.
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

// fork() would run the handlers of pthread_atfork, which those do not.
pid_t vfork(void) {
  return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}
