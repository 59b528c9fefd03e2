// spank_pinfold.so: tells pinfold-slurm what Slurm is doing, and holds no logic of its own.
//
// This folder is all of Pinfold that needs Slurm's headers. A node compiles it by itself, with
// pinfold-build-slurm-plugin, so it is plain C for GCC 8 and glibc 2.28 and uses no other folder.
//
// Where a callback of slurmstepd fails, the job reads COMPLETED without having run. So none of them
// does: each task fails itself in task_init, unless it finds there that its step was admitted.
//
// The job's environment is its user's. While we are root, two variables are copied from it. Both
// only describe the job in its report.
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include "call.h"
#include "environment.h"
#include "private_view.h"
#include "settings.h"
#include "stepd_thread.h"
#include "terminal.h"

SPANK_PLUGIN(pinfold, 1)

// `pinfold doctor` looks for this in the file.
#define TWO_DIGITS(number) '0' + (number) / 10, '0' + (number) % 10
const struct {
  char label[sizeof "pinfold plugin for Slurm"];
  char release[sizeof "22.05"];
} pinfold_built_for = {"pinfold plugin for Slurm",
                       {TWO_DIGITS(SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER)), '.',
                        TWO_DIGITS(SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER))}};

enum { kLongestWord = 120 << 10 };  // exec takes 128 KiB
enum { kAdmissionSize = 64 << 10, kLongestCommand = 2048, kMostProcsFiles = 32 };
enum { kLongestWaitSeconds = 900 };

// In memory that slurmstepd shares with the step's tasks, which are forked before it is filled.
struct admission {
  sem_t decided;
  sem_t launched;              // a task is about to run its program
  atomic_bool has_launched;    // the same, for those who do not wait
  char reply[kAdmissionSize];  // empty unless the step was admitted
};

// Slurm gives callbacks no context, and each step a process of its own.
static struct {
  struct admission* admission;
  char* tasks;  // "12,13"
  size_t forked;
  size_t ended;
  int status;  // of the first task that failed
  char* leaf;
  int procs_files[kMostProcsFiles];  // into the leaf; fixed before `forks_follow` is set
  size_t procs_file_count;
  atomic_bool forks_follow;
} step;

// The arguments of one callback.
struct callback {
  spank_t spank;
  int option_count;
  char** options;  // from plugstack.conf
};

// slurmstepd also forks the user's --task-epilog, which would run outside the job, and with
// slurmstepd's immunity from the OOM killer, and with the host's /tmp.
static void follow_tasks(void) {
  if (!step.forks_follow) return;
  const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  if (write(score, "0", 1) != 1) _exit(1);
  close(score);
  for (size_t i = 0; i < step.procs_file_count; ++i) {
    if (write(step.procs_files[i], "0", 1) != 1) _exit(1);
  }
  if (!enter_private_view(step.admission->reply)) _exit(1);
}

static void open_procs_files(const char* reply) {
  char* path = NULL;
  while (step.procs_file_count < kMostProcsFiles && (path = next_field(&reply, "door")) != NULL) {
    step.procs_files[step.procs_file_count++] = open(path, O_WRONLY | O_CLOEXEC);
    free(path);
  }
  step.forks_follow = step.admission != NULL && step.forked > 0 &&
                      (step.procs_file_count > 0 || has_private_view(step.admission->reply)) &&
                      pthread_atfork(NULL, NULL, follow_tasks) == 0;
}

static uint32_t number_item(spank_t spank, spank_item_t which) {
  uint32_t value = 0;
  spank_get_item(spank, which, &value);
  return value;
}

static const char* text_of(const char* text) {
  return text == NULL ? "" : text;
}

static const char* text_item(spank_t spank, spank_item_t which) {
  char* value = NULL;
  spank_get_item(spank, which, &value);
  return text_of(value);
}

static struct command begin(const struct callback* callback, const char* event) {
  struct command command = {0};
  add_word(&command, "pinfold-slurm");
  add_word(&command, "%s", event);
  if (spank_context() != S_CTX_SLURMD) {
    add_word(&command, "--job=%" PRIu32, number_item(callback->spank, S_JOB_ID));
  }
  add_word(&command, "--knows-rules");
  if (slurm_settings().has_database) add_word(&command, "--has-database");
  if (spank_context() == S_CTX_REMOTE) {
    add_word(&command, "--step=%" PRIu32, number_item(callback->spank, S_JOB_STEPID));
  }
  return command;
}

// Frees the command. Returns the reply or NULL, after passing on what it has to say.
static char* ask(const struct callback* callback, struct command command) {
  for (int i = 0; i < callback->option_count; ++i) add_word(&command, "--%s", callback->options[i]);
  char* reply = call_helper(&command);
  free_command(&command);
  char* line = NULL;
  for (const char* rest = text_of(reply); (line = next_field(&rest, "say")) != NULL; free(line)) {
    slurm_spank_log("pinfold: %s", line);
    say_on_terminal(line);
  }
  for (const char* rest = text_of(reply); (line = next_field(&rest, "log")) != NULL; free(line)) {
    slurm_info("pinfold: %s", line);
  }
  return reply;
}

static bool tell(const struct callback* callback, struct command command) {
  char* reply = ask(callback, command);
  const bool succeeded = reply != NULL;
  free(reply);
  return succeeded;
}

// This process has no user's variables: ours are those that slurmd has given us.
static void add_node(struct command* command) {
  char program[PATH_MAX] = "";
  if (readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
    *strrchr(program, '/') = '\0';
    add_word(command, "--slurmd=%s/slurmd", program);
  }
  const char* cluster = getenv("SLURM_CLUSTER_NAME");
  add_word(command, "--cluster=%s", cluster != NULL ? cluster : text_of(slurm_settings().cluster));
  add_word(command, "--slurm-conf=%s", text_of(getenv("SLURM_CONF")));
  add_word(command, "--node=%s", text_of(getenv("SLURMD_NODENAME")));
  add_word(command, "--release=%s", pinfold_built_for.release);
}

static bool tell_with_node(const struct callback* callback, struct command command) {
  add_node(&command);
  return tell(callback, command);
}

// slurmd sets these for a prolog and an epilog, so slurmctld need not be asked.
static void add_job_variables(struct command* command) {
  static const char* const kOptions[][2] = {{"gpus", "SLURM_JOB_GPUS"},
                                            {"account", "SLURM_JOB_ACCOUNT"},
                                            {"partition", "SLURM_JOB_PARTITION"},
                                            {"restarts", "SLURM_JOB_RESTART_COUNT"},
                                            {"node-count", "SLURM_JOB_NUM_NODES"},
                                            {"nodes", "SLURM_NODELIST"},
                                            {"cpus-by-node", "SLURM_JOB_CPUS_PER_NODE"},
                                            {"het-job", "SLURM_HET_JOB_ID"},
                                            {"start-time", "SLURM_JOB_START_TIME"},
                                            {"job-status", "SLURM_JOB_EXIT_CODE"}};
  for (size_t i = 0; i < sizeof kOptions / sizeof *kOptions; ++i) {
    const char* value = text_of(getenv(kOptions[i][1]));
    if (strlen(value) < kLongestWord) add_word(command, "--%s=%s", kOptions[i][0], value);
  }
}

static bool run_prolog(const struct callback* callback) {
  const struct settings settings = slurm_settings();
  struct command command = begin(callback, "prolog");
  add_word(&command, "--uid=%" PRIu32, number_item(callback->spank, S_JOB_UID));
  if (settings.run_in_job) {
    add_word(&command, "--run-in-job");
  } else {
    if (!settings.early_prolog) add_word(&command, "--late-prolog");
    add_job_variables(&command);
  }
  return tell_with_node(callback, command);
}

// Under RunInJob, Slurm runs no plugin's prolog or epilog, so the extern step stands in for them.
static bool begin_extern_step(const struct callback* callback) {
  const struct settings settings = slurm_settings();
  if (!settings.run_in_job && !settings.linux_namespaces) return true;
  struct command command = begin(callback, "attend");
  if (settings.run_in_job) add_word(&command, "--run-in-job");
  if (settings.linux_namespaces) add_word(&command, "--relay");
  return tell_with_node(callback, command) && (!settings.run_in_job || run_prolog(callback));
}

// The helper quotes and escapes it. The colon keeps an empty word from being left out.
static void add_command_line(spank_t spank, struct command* command) {
  int count = 0;
  char** words = NULL;
  spank_get_item(spank, S_JOB_ARGV, &count, &words);
  size_t used = 0;
  for (int i = 0; i < count && used < kLongestCommand; ++i) {
    add_word(command, "--word=:%.*s", (int)(kLongestCommand - used), text_of(words[i]));
    used += strlen(text_of(words[i])) + 1;
  }
}

static void add_users_variable(spank_t spank, struct command* command, const char* option,
                               const char* name) {
  char value[kLongestCommand] = "";
  if (spank_getenv(spank, name, value, sizeof value) != ESPANK_SUCCESS) return;
  add_word(command, "--%s=%s", option, value);
}

static void describe_step(spank_t spank, struct command* command) {
  add_command_line(spank, command);
  add_users_variable(spank, command, "name", "SLURM_JOB_NAME");
  // In other steps, Slurm takes an array's numbers from the user's variables.
  if (number_item(spank, S_JOB_STEPID) != SLURM_BATCH_SCRIPT) {
    add_users_variable(spank, command, "script-facts", "PINFOLD_SLURM_RUN");
  } else if (number_item(spank, S_JOB_ARRAY_TASK_ID) != NO_VAL) {
    add_word(command, "--array-task=%" PRIu32 "_%" PRIu32, number_item(spank, S_JOB_ARRAY_ID),
             number_item(spank, S_JOB_ARRAY_TASK_ID));
  }
}

static void admit(const struct callback* callback) {
  spank_t spank = callback->spank;
  uint64_t memory = 0;
  spank_get_item(spank, S_JOB_ALLOC_MEM, &memory);
  struct command command = begin(callback, "admit");
  add_node(&command);
  add_word(&command, "--uid=%" PRIu32, number_item(spank, S_JOB_UID));
  add_word(&command, "--cores=%s", text_item(spank, S_JOB_ALLOC_CORES));
  add_word(&command, "--step-cores=%s", text_item(spank, S_STEP_ALLOC_CORES));
  add_word(&command, "--mem=%" PRIu64, memory);
  add_word(&command, "--tasks=%s", text_of(step.tasks));
  if (step.forked > 0) describe_step(spank, &command);
  char* reply = ask(callback, command);
  if (reply == NULL) return;
  const char* rest = reply;
  step.leaf = next_field(&rest, "leaf");
  if (step.admission != NULL) snprintf(step.admission->reply, kAdmissionSize, "%s", reply);
  open_procs_files(reply);
  if (step.leaf != NULL && step.admission != NULL) hold_terminal(&step.admission->launched);
  free(reply);
}

static void end_waiting(void) {
  if (step.admission != NULL) sem_post(&step.admission->decided);
}

// In a task. Each wakes the next. It gives up if slurmstepd dies, or long after the helper would.
static void await_decision(void) {
  const pid_t parent = getppid();
  for (int seconds = 0; seconds < kLongestWaitSeconds && getppid() == parent; ++seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    ++deadline.tv_sec;
    if (sem_timedwait(&step.admission->decided, &deadline) == 0) break;
  }
  end_waiting();
}

// No task goes on before the last is forked, so one call admits them all. The extern step has none.
static bool note_fork(void* argument) {
  const struct callback* callback = argument;
  pid_t task = 0;
  spank_get_item(callback->spank, S_TASK_PID, &task);
  if (task > 0) {
    char* tasks = NULL;
    // A task that is not counted keeps the step from being admitted.
    if (asprintf(&tasks, "%s%s%d", text_of(step.tasks), step.forked > 0 ? "," : "", task) < 0) {
      end_waiting();
      return true;
    }
    free(step.tasks);
    step.tasks = tasks;
    if (++step.forked < number_item(callback->spank, S_JOB_LOCAL_TASK_COUNT)) return true;
  } else if (!begin_extern_step(callback)) {
    return false;
  }
  admit(callback);
  end_waiting();
  return true;
}

static void dismiss(const struct callback* callback) {
  if (step.leaf == NULL || step.leaf[0] == '\0') return;
  step.forks_follow = false;
  // Without cgroups, a signal for the step goes to every descendant of slurmstepd, and srun sends
  // SIGKILL at just this moment when it is cancelled. So there is a second try, and two more as
  // slurmstepd exits.
  for (int tries = 0; tries < 2 && step.leaf[0] != '\0'; ++tries) {
    struct command command = begin(callback, "dismiss");
    add_word(&command, "--leaf=%s", step.leaf);
    if (step.ended > 0) {
      add_word(&command, "--status=%d", step.status);
    } else if (step.admission != NULL && !step.admission->has_launched) {
      add_word(&command, "--never-ran");
    }
    if (tell(callback, command)) step.leaf[0] = '\0';
  }
}

// After the last task's turn here Slurm kills the leftovers, and may close the job's record.
static bool note_exit(void* argument) {
  const struct callback* callback = argument;
  if (step.status == 0) spank_get_item(callback->spank, S_TASK_EXIT_STATUS, &step.status);
  if (++step.ended < step.forked) return true;
  dismiss(callback);
  release_terminal();
  return true;
}

int slurm_spank_init(spank_t spank, int count, char** options) {
  const struct callback callback = {spank, count, options};
  if (spank_context() == S_CTX_SLURMD) tell_with_node(&callback, begin(&callback, "node-up"));
  if (spank_context() != S_CTX_REMOTE) return 0;
  const int code = slurm_settings().contain_spank ? start_stepd_thread() : 0;
  if (code != 0) {
    slurm_error("pinfold: cannot start a thread: %s", strerror(code));
    return 0;
  }
  struct admission* shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared != MAP_FAILED && sem_init(&shared->decided, 1, 0) == 0 &&
      sem_init(&shared->launched, 1, 0) == 0)
    step.admission = shared;
  return 0;
}

// After a failure the node drains, and the job is requeued.
int slurm_spank_job_prolog(spank_t spank, int count, char** options) {
  const struct callback callback = {spank, count, options};
  return slurm_settings().run_in_job || run_prolog(&callback) ? 0 : -1;
}

// Only the extern step can fail here, and that is as a failure of the prolog.
int slurm_spank_task_post_fork(spank_t spank, int count, char** options) {
  struct callback callback = {spank, count, options};
  return run_in_stepd(note_fork, &callback) ? 0 : -1;
}

// In the task, while it is still root. After a failure the job fails.
int slurm_spank_task_init_privileged(spank_t spank, int count, char** options) {
  (void)spank;
  (void)count;
  (void)options;
  if (step.admission == NULL) return 0;
  await_decision();
  if (step.admission->reply[0] == '\0') {
    // An admission that comes later would find the task without its private areas.
    step.admission = NULL;
    return 0;
  }
  return enter_private_view(step.admission->reply) ? 0 : -1;
}

// In the task, as its user. After a failure the job fails.
int slurm_spank_task_init(spank_t spank, int count, char** options) {
  (void)count;
  (void)options;
  if (step.admission == NULL) {
    slurm_error("pinfold: the task does not start, since its limits are not in force");
    return -1;
  }
  step.admission->has_launched = true;
  sem_post(&step.admission->launched);
  set_task_environment(spank, step.admission->reply);
  return 0;
}

int slurm_spank_task_exit(spank_t spank, int count, char** options) {
  struct callback callback = {spank, count, options};
  run_in_stepd(note_exit, &callback);
  return 0;
}

// The dismissal is for a launch that failed after admission, or for one that was killed.
int slurm_spank_exit(spank_t spank, int count, char** options) {
  const struct callback callback = {spank, count, options};
  stop_stepd_thread();
  end_waiting();
  dismiss(&callback);
  release_terminal();
  return 0;
}

// After a failure the node drains.
int slurm_spank_job_epilog(spank_t spank, int count, char** options) {
  const struct callback callback = {spank, count, options};
  if (slurm_settings().run_in_job) return 0;
  struct command command = begin(&callback, "epilog");
  add_job_variables(&command);
  return tell_with_node(&callback, command) ? 0 : -1;
}
