/* Pinfold's C interface, for a batch system's execution daemon and its shepherds.
 *
 *     daemon:    pinfold_start                                             pinfold_finish
 *     shepherd:          pinfold_join, fork, exec, wait, pinfold_leave
 *
 * A function that returns int gives 0, or a positive errno value and a message in `error`, which
 * may be NULL. Any thread may call any of them at any time. None changes the caller's signal
 * handling, ids, environment or errno, and none is a cancellation point.
 *
 * Structs grow at their ends. Zero each one and set its `size` to its sizeof, as PINFOLD_INIT does.
 *
 * docs/c-interface.md is the manual. Build with `pkg-config --cflags --libs pinfold`. */
#ifndef PINFOLD_PINFOLD_H
#define PINFOLD_PINFOLD_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* pinfold_request request = PINFOLD_INIT(pinfold_request); */
#define PINFOLD_INIT(type) \
  { .size = sizeof(type) }

typedef struct pinfold_error {
  size_t size;
  char cause[1024]; /* one line each, cut to fit */
  char remedy[512]; /* may be empty */
} pinfold_error;

/* The library's release, such as "0.1.0". */
const char* pinfold_version(void);

/* The site's settings. A host holds no descriptor and never changes, so threads and forked children
 * may share one. */
typedef struct pinfold_host pinfold_host;

/* Reads `config_file`; if that is NULL, $PINFOLD_CONFIG or else the installed file. */
int pinfold_open(const char* config_file, pinfold_host** host, pinfold_error* error);
/* No job is affected. NULL is allowed. */
void pinfold_close(pinfold_host* host);

/* One run of a job. It is a plain value, which can be stored or sent to another process. */
typedef struct pinfold_job {
  size_t size;
  uint64_t job; /* both below 2^53; the commands call the pair JOB.TASK */
  uint64_t task;
  char run_id[32]; /* empty: whichever run is on this host */
} pinfold_job;

enum { PINFOLD_BEST_EFFORT = 1 /* run even where a limit cannot be enforced */ };

/* The members mean what the options of `pinfold start` do. 0 and NULL ask for nothing. */
typedef struct pinfold_request {
  size_t size;
  uint64_t flags;
  const char* user; /* whose job it is, by name or number; the caller's if NULL */

  /* The job is lost, and pinfold_recover ends it, once this process or this path is gone. */
  int64_t owner_pid;
  const char* owner_path;

  uint64_t time_limit_milliseconds;
  uint64_t cores;
  uint64_t threads;
  uint64_t whole_nodes;
  uint64_t memory_bytes;
  uint64_t swap_bytes; /* on top of memory_bytes */
  uint64_t pids;
  uint64_t gpus;
  uint64_t gpu_memory_bytes;
  const char* job_class; /* "dedicated", "shared" or "reclaimed" */
  const char* pool;
  const char* policy;
  const char* strategy;

  /* A master's decision, which is never refused for overlapping another job. */
  const char* cpus;           /* OS CPU numbers: "0-3,8" */
  const char* mems;           /* NUMA nodes */
  const char* memory_by_node; /* "0=1G,1=2G" */

  /* Arrays that end with NULL. */
  const char* const* device_ids; /* a master's decision too: "GPU-5bfd" */
  const char* const* devices;    /* "fpga=1" */
  const char* const* huge_pages; /* "2M=64M" */
  const char* const* labels;     /* "account=physics" */
} pinfold_request;

/* Books the request for job->job and job->task, makes the cgroups, and fills in job->run_id. A
 * failure leaves nothing. EINVAL: a bad request. EBUSY: no room now. EEXIST: the id is taken.
 * ENOTSUP: a limit cannot be enforced. */
int pinfold_start(const pinfold_host* host, const pinfold_request* request, pinfold_job* job,
                  pinfold_error* error);

/* One shepherd's stay in a job. It holds descriptors, all of which close on exec. */
typedef struct pinfold_seat pinfold_seat;

/* Moves the calling process, with all its threads, into the job. It is then under the job's limits,
 * and is signalled, frozen and killed with it. `cpus` is NULL or a part of the job's, and `command`
 * is for the report. ESRCH: the run has ended. EBUSY: it is suspended, or the caller is in a job.
 */
int pinfold_join(const pinfold_host* host, const pinfold_job* job, const char* cpus,
                 const char* command, pinfold_seat** seat, pinfold_error* error);

/* The "NAME=value" strings to add to the task's environment, and then NULL. They are the seat's. */
const char* const* pinfold_task_environment(const pinfold_seat* seat);

/* For the task's process, after fork and before it gives up root: drops an inherited immunity from
 * the OOM killer, and enters the job's private /tmp, /dev/shm and IPC if the site gives it any.
 * Async-signal-safe. */
int pinfold_task_prepare(const pinfold_seat* seat);

#define PINFOLD_NOT_RUN (-1)

/* Moves the caller back to where it was, notes how the task ended (waitpid's status, or
 * PINFOLD_NOT_RUN), and quarantines what it left. Frees the seat, also if it fails. */
int pinfold_leave(pinfold_seat* seat, int wait_status, pinfold_error* error);

#define PINFOLD_UNKNOWN (-1)

enum { PINFOLD_EXITED, PINFOLD_SIGNALED, PINFOLD_OOM, PINFOLD_TIMEOUT, PINFOLD_LOST };

/* Any member can be PINFOLD_UNKNOWN. The library lowers `size` if it knows fewer than the caller.
 */
typedef struct pinfold_usage {
  size_t size;
  int64_t wall_microseconds;
  int64_t user_microseconds;
  int64_t system_microseconds;
  int64_t peak_memory_bytes; /* with page cache */
  int64_t peak_held_bytes;   /* without */
  int64_t peak_swap_bytes;
  int64_t oom_kills;
  int64_t read_bytes;
  int64_t write_bytes;
  int64_t peak_processes;

  /* From pinfold_finish alone. */
  int64_t reason; /* PINFOLD_EXITED and so on */
  int64_t exit_code;
  int64_t exit_signal;
  int64_t rogue_count;
  int64_t stuck_count; /* those of them that could not be killed */
} pinfold_usage;

/* The figures so far, and the job's line of `pinfold ps --json`, which has its grant and its use of
 * devices. Either may be NULL. Give *json to pinfold_free. ESRCH: there is no such run. */
int pinfold_sample(const pinfold_host* host, const pinfold_job* job, pinfold_usage* usage,
                   char** json, pinfold_error* error);

/* As the commands suspend, resume, kill and adopt. EDEADLK, from pinfold_suspend, pinfold_kill,
 * pinfold_finish and pinfold_recover: the caller is inside the job, and would stop itself half-way.
 */
int pinfold_suspend(const pinfold_host* host, const pinfold_job* job, pinfold_error* error);
int pinfold_resume(const pinfold_host* host, const pinfold_job* job, pinfold_error* error);
int pinfold_kill(const pinfold_host* host, const pinfold_job* job, int signal_number,
                 pinfold_error* error);
int pinfold_adopt(const pinfold_host* host, const pinfold_job* job, pid_t pid,
                  pinfold_error* error);

/* Kills what is left, stores the report, and frees the job's resources. `usage` and `json`, which
 * gets the report, may be NULL. For a run that is gone it succeeds, with every figure unknown and
 * *json NULL. It can fail and give the report all the same; Pinfold then completes the work by
 * itself once it can. Give *json to pinfold_free. */
int pinfold_finish(const pinfold_host* host, const pinfold_job* job, pinfold_usage* usage,
                   char** json, pinfold_error* error);

/* Finishes the jobs whose owner is gone, and counts them in *lost, which may be NULL. Trouble with
 * one job does not stop it, and is the error. */
int pinfold_recover(const pinfold_host* host, uint64_t* lost, pinfold_error* error);

void pinfold_free(char* json);

#ifdef __cplusplus
}
#endif

#endif
