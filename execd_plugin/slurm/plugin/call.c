#include "call.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <slurm/spank.h>

enum { kSocketFd = 3, kAnnounceSeconds = 15, kTimeoutSeconds = 300, kLongestReply = 1 << 20 };

static const char kHelper[] = "pinfold-slurm";

void add_word(struct command* command, const char* format, ...) {
  char* word = NULL;
  va_list values;
  va_start(values, format);
  const int length = vasprintf(&word, format, values);
  va_end(values);
  if (length < 0) {
    command->is_incomplete = true;
    return;
  }
  if (length == 0 || strchr(word, '=') == word + length - 1) {
    free(word);
    return;
  }
  char** words = realloc(command->words, (command->count + 2) * sizeof *words);
  if (words == NULL) {
    command->is_incomplete = true;
    free(word);
    return;
  }
  words[command->count++] = word;
  words[command->count] = NULL;
  command->words = words;
}

void free_command(struct command* command) {
  for (size_t i = 0; i < command->count; ++i) free(command->words[i]);
  free(command->words);
}

char* next_field(const char** rest, const char* name) {
  const size_t length = strlen(name);
  for (const char* end = NULL; (end = strchr(*rest, '\n')) != NULL;) {
    const char* line = *rest;
    *rest = end + 1;
    if (strncmp(line, name, length) != 0) continue;
    if (line + length == end) return strdup("");
    if (line[length] == ' ') return strndup(line + length + 1, end - line - length - 1);
  }
  return NULL;
}

static bool exists(char path[PATH_MAX], const char* directory, const char* middle,
                   const char* name) {
  return snprintf(path, PATH_MAX, "%s/%s%s", directory, middle, name) < PATH_MAX &&
         access(path, F_OK) == 0;
}

// In the build directory or installation that this plugin is part of, which may have been moved. A
// plugin that was copied elsewhere, into Slurm's PluginDir for example, uses the one of its build.
static void find_helper(char path[PATH_MAX]) {
  Dl_info self;
  char directory[PATH_MAX];
  if (dladdr(kHelper, &self) != 0 && realpath(self.dli_fname, directory) != NULL) {
    *strrchr(directory, '/') = '\0';
    if (exists(path, directory, "", "config.status") && exists(path, directory, "", kHelper))
      return;
    if (exists(path, directory, PINFOLD_PLUGIN_TO_HELPERS "/", kHelper)) return;
  }
  exists(path, PINFOLD_HELPER_DIR, "", kHelper);
}

// Returns 0 or an errno. The helper closes the other descriptors itself, and leaves our directory.
static int spawn(pid_t* pid, const char* program, char** words, int errors, int socket) {
  // They are copied first, since a daemon with closed standard streams may have them at 0, 1 or 2.
  const int errors_copy = fcntl(errors, F_DUPFD_CLOEXEC, kSocketFd + 1);
  const int socket_copy = fcntl(socket, F_DUPFD_CLOEXEC, kSocketFd + 1);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors_copy, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket_copy, kSocketFd);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  char* environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL};
  const int code = errors_copy < 0 || socket_copy < 0
                       ? EMFILE
                       : posix_spawn(pid, program, &actions, &attributes, words, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (errors_copy >= 0) close(errors_copy);
  if (socket_copy >= 0) close(socket_copy);
  return code;
}

static time_t seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec;
}

// Only a child that nobody has reaped is sure to own its process group still.
static bool signal_helper(pid_t pid, int signal) {
  siginfo_t ignored;
  return waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0 && kill(-pid, signal) == 0;
}

// Reads until the helper closes its socket, as it does when it exits. False if we give up first.
static bool read_reply(pid_t pid, const char* event, int socket, char** reply) {
  const time_t began = seconds_now();
  bool has_announced = false;
  for (size_t size = 0; size < kLongestReply;) {
    const time_t waited = seconds_now() - began;
    if (waited >= kTimeoutSeconds) return false;
    if (waited >= kAnnounceSeconds && !has_announced) {
      slurm_info("pinfold: still waiting for %s %s (process %d); its own messages are in syslog",
                 kHelper, event, pid);
      has_announced = true;
    }
    struct pollfd wait = {.fd = socket, .events = POLLIN};
    if (poll(&wait, 1, 1000) <= 0) {
      signal_helper(pid, SIGCONT);  // in case it has been stopped
      continue;
    }
    char buffer[4096];
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket, buffer, sizeof buffer));
    if (count <= 0) return true;
    char* longer = realloc(*reply, size + count + 1);
    if (longer == NULL) return false;
    memcpy(longer + size, buffer, count);
    size += count;
    longer[size] = '\0';
    *reply = longer;
  }
  return false;
}

// One that is stuck in the kernel is left to die when it can.
static void stop(pid_t pid) {
  if (!signal_helper(pid, SIGKILL)) return;
  for (int tries = 0; tries < 100 && waitpid(pid, NULL, WNOHANG) == 0; ++tries) usleep(10000);
}

// "<kind> <errno> <cause>\t<remedy>".
static void log_error(char* error) {
  int start = 0;
  sscanf(error, "%*s %*s %n", &start);
  char* remedy = error + start;
  const char* cause = strsep(&remedy, "\t");
  const bool has_remedy = remedy != NULL && *remedy != '\0';
  slurm_error("pinfold: %s%s%s", cause, has_remedy ? "; " : "", has_remedy ? remedy : "");
}

// `errors` has the words of a helper that cannot reply, such as the loader's about a library.
static void log_silence(const char* event, int status, int errors) {
  char signal[32] = "";
  if (WIFSIGNALED(status)) snprintf(signal, sizeof signal, ", by signal %d", WTERMSIG(status));
  char words[1024] = "";
  const bool has_words = pread(errors, words, sizeof words - 1, 0) > 0;
  slurm_error("pinfold: %s %s ended without an answer%s%s%.*s", kHelper, event, signal,
              has_words ? ": " : "", (int)strcspn(words, "\n"), words);
}

static char* await_reply(pid_t pid, const char* event, int socket, int errors) {
  char* reply = NULL;
  int status = 0;
  const bool has_ended = read_reply(pid, event, socket, &reply);
  if (has_ended) {
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  } else {
    stop(pid);
  }
  const char* rest = reply == NULL ? "" : reply;
  char* done = next_field(&rest, "done");
  if (done != NULL) {
    free(done);
    return reply;
  }
  rest = reply == NULL ? "" : reply;
  char* error = next_field(&rest, "error");
  if (error != NULL) {
    log_error(error);
  } else if (has_ended) {
    log_silence(event, status, errors);
  } else {
    slurm_error("pinfold: %s %s did not answer in %d seconds", kHelper, event, kTimeoutSeconds);
  }
  free(error);
  free(reply);
  return NULL;
}

char* call_helper(const struct command* command) {
  char program[PATH_MAX];
  find_helper(program);
  int ends[2] = {-1, -1};
  pid_t pid = 0;
  int code = ENOMEM;
  const int errors = memfd_create("errors", MFD_CLOEXEC);
  if (errors < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    code = errno;
  } else {
    if (!command->is_incomplete) code = spawn(&pid, program, command->words, errors, ends[1]);
    close(ends[1]);
  }
  char* reply = NULL;
  if (code == 0) {
    reply = await_reply(pid, command->words[1], ends[0], errors);
  } else {
    slurm_error("pinfold: cannot run %s: %s%s", program, strerror(code),
                code == ENOENT ? "; install Pinfold again" : "");
  }
  if (ends[0] >= 0) close(ends[0]);
  if (errors >= 0) close(errors);
  return reply;
}
