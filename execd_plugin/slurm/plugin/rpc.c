// pinfold-slurm-rpc [SLURM_CONF]: makes pinfold-slurm's calls to libslurm. The library ends the
// process that it is in when slurm.conf does not parse, or when one of its plugins does not load.
//
// Standard input is a socket, on which requests and answers take turns. Each is a list of words
// "name=value", where a null byte ends a word and an empty word ends the list. A node keeps this
// program through an upgrade of Pinfold, so names are only ever added, and unknown ones are
// skipped.
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

enum { kMostWords = 16 };

struct request {
  char* words[kMostWords];
  size_t count;
  FILE* answer;
};

// NULL if the request has no such word.
static char* text_in(const struct request* request, const char* name) {
  const size_t length = strlen(name);
  for (size_t i = 0; i < request->count; ++i) {
    char* word = request->words[i];
    if (strncmp(word, name, length) == 0 && word[length] == '=') return word + length + 1;
  }
  return NULL;
}

static uint32_t number_in(const struct request* request, const char* name) {
  const char* text = text_in(request, name);
  return text == NULL ? NO_VAL : (uint32_t)strtoul(text, NULL, 10);
}

static void put_text(const struct request* request, const char* name, const char* text) {
  if (text != NULL) fprintf(request->answer, "%s=%s%c", name, text, '\0');
}

static void put_number(const struct request* request, const char* name, uint64_t number) {
  if (number != NO_VAL) fprintf(request->answer, "%s=%" PRIu64 "%c", name, number, '\0');
}

static void put_failure(const struct request* request, int code) {
  put_text(request, "error", slurm_strerror(code));
  put_number(request, "gone", code == ESLURM_INVALID_JOB_ID);
}

static void put_gres(const struct request* request, const slurm_job_info_t* job, const char* node) {
  __auto_type nodes = slurm_hostlist_create(job->nodes);
  const int place = nodes == NULL ? -1 : slurm_hostlist_find(nodes, node);
  if (nodes != NULL) slurm_hostlist_destroy(nodes);
  if (place < 0) return;
  const char* gres = (uint32_t)place < job->gres_detail_cnt ? job->gres_detail_str[place] : NULL;
  put_text(request, "gres", gres == NULL ? "" : gres);
}

static void put_job(const struct request* request, const slurm_job_info_t* job) {
  const uint32_t state = job->job_state & JOB_STATE_BASE;
  put_text(request, "name", job->name);
  put_text(request, "account", job->account);
  put_text(request, "partition", job->partition);
  put_number(request, "array", job->array_job_id);
  put_number(request, "array_index", job->array_task_id);
  put_number(request, "het_job", job->het_job_id);
  put_number(request, "het_offset", job->het_job_offset);
  put_number(request, "restarts", job->restart_cnt);
  put_number(request, "node_count", job->num_nodes);
  put_text(request, "first_node", job->batch_host);
  put_number(request, "has_script", job->batch_flag != 0);
  put_number(request, "closed", state > JOB_SUSPENDED);
  put_number(request, "completing", (job->job_state & JOB_COMPLETING) != 0);
  put_number(request, "timed_out", state == JOB_TIMEOUT || state == JOB_DEADLINE);
  // A job that is to be preempted may end by itself in its GraceTime.
  put_number(request, "cancelled",
             state == JOB_CANCELLED || state == JOB_PREEMPTED || job->preempt_time != 0);
  put_text(request, "admin_comment", job->admin_comment);
  put_number(request, "node_failed", state == JOB_NODE_FAIL || state == JOB_BOOT_FAIL);
  put_number(request, "pending", state == JOB_PENDING);
  put_number(request, "start", job->start_time);
  put_number(request, "end", job->end_time);
  put_number(request, "status", job->exit_code);
  put_number(request, "uid", job->user_id);
  put_text(request, "nodes", job->nodes);
  put_text(request, "tres_requested", job->tres_req_str);
  put_text(request, "tres_allocated", job->tres_alloc_str);
  if (job->cpus_per_task != NO_VAL16) put_number(request, "cpus_per_task", job->cpus_per_task);
  if (job->time_limit != INFINITE) put_number(request, "minutes", job->time_limit);
  put_number(request, "suspended_or_resumed", job->suspend_time);
  put_number(request, "seconds_before_that", job->pre_sus_time);
  if (job->pn_min_memory == NO_VAL64) return;
  put_number(request, job->pn_min_memory & MEM_PER_CPU ? "mib_per_cpu" : "mib_per_node",
             job->pn_min_memory & ~MEM_PER_CPU);
}

static void load_job(const struct request* request) {
  const uint32_t id = number_in(request, "job");
  const char* node = text_in(request, "gres_on");
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
  slurm_step_id_t which = SLURM_STEP_ID_INITIALIZER;
  which.job_id = id;
#else
  const uint32_t which = id;
#endif
  job_info_msg_t* jobs = NULL;
  if (slurm_load_job(&jobs, which, SHOW_ALL | SHOW_LOCAL | (node == NULL ? 0 : SHOW_DETAIL)) != 0) {
    put_failure(request, errno);
    return;
  }
  // The id of an array, or of a heterogeneous job, brings all its members.
  const slurm_job_info_t* job = NULL;
  for (uint32_t i = 0; i < jobs->record_count; ++i) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    if (jobs->job_array[i].step_id.job_id == id) job = &jobs->job_array[i];
#else
    if (jobs->job_array[i].job_id == id) job = &jobs->job_array[i];
#endif
  }
  if (job == NULL) put_failure(request, ESLURM_INVALID_JOB_ID);
  if (job != NULL) put_job(request, job);
  if (job != NULL && node != NULL) put_gres(request, job, node);
  slurm_free_job_info_msg(jobs);
}

static void load_node(const struct request* request) {
  char* name = text_in(request, "node");
  node_info_msg_t* nodes = NULL;
  if (name == NULL || slurm_load_node_single(&nodes, name, SHOW_ALL | SHOW_LOCAL) != 0) {
    put_failure(request, name == NULL ? EINVAL : errno);
    return;
  }
  const node_info_t* node = NULL;
  for (uint32_t i = 0; i < nodes->record_count; ++i) {
    const node_info_t* other = &nodes->node_array[i];
    if (other->name != NULL && strcmp(other->name, name) == 0) node = other;
  }
  if (node == NULL) {
    put_failure(request, ESLURM_INVALID_NODE_NAME);
  } else {
    put_number(request, "threads", node->threads);
    put_text(request, "extra", node->extra);
  }
  slurm_free_node_info_msg(nodes);
}

static void set_comment(const struct request* request) {
  job_desc_msg_t change;
  slurm_init_job_desc_msg(&change);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  change.step_id.job_id = number_in(request, "job");
#else
  change.job_id = number_in(request, "job");
#endif
  change.admin_comment = text_in(request, "text");
  if (slurm_update_job(&change) != 0) put_failure(request, errno);
}

static void cancel_job(const struct request* request) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
  slurm_step_id_t which = SLURM_STEP_ID_INITIALIZER;
  which.job_id = number_in(request, "job");
#else
  const uint32_t which = number_in(request, "job");
#endif
  if (slurm_kill_job(which, SIGKILL, 0) != 0) put_failure(request, errno);
}

// One connection serves all calls. NULL, after an answer that says why, if there is none.
static void* open_database(const struct request* request) {
  static void* database;
  errno = 0;
  if (database == NULL) database = slurmdb_connection_get(NULL);
  if (database != NULL && errno == 0) return database;
  if (database == NULL) {
    put_text(request, "error", "slurm.conf does not have accounting_storage/slurmdbd");
    put_number(request, "gone", 1);
  } else {
    put_failure(request, errno);
  }
  return NULL;
}

// `jobs` is a list such as "12,13_4". One task of an array has the array's number as its own, which
// alone stands for all of them.
static slurmdb_job_cond_t select_jobs(const struct request* request, uint32_t flags) {
  slurmdb_job_cond_t which;
  memset(&which, 0, sizeof which);
  which.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  which.flags = flags | JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC |
                JOBCOND_FLAG_NO_DEFAULT_USAGE;
  which.cluster_list = slurm_list_create(NULL);
  slurm_list_append(which.cluster_list, text_in(request, "cluster"));
  which.step_list = slurm_list_create(free);
  char* rest = text_in(request, "jobs");
  do {
    slurm_selected_step_t* job = calloc(1, sizeof *job);
    if (job == NULL) _exit(1);
    job->step_id.job_id = strtoul(rest, &rest, 10);
    job->array_task_id = *rest == '_' ? strtoul(rest + 1, &rest, 10) : NO_VAL;
    job->het_job_offset = job->step_id.step_id = job->step_id.step_het_comp = NO_VAL;
    slurm_list_append(which.step_list, job);
  } while (*rest++ == ',');
  return which;
}

static void free_selection(slurmdb_job_cond_t* which) {
  slurm_list_destroy(which->cluster_list);
  slurm_list_destroy(which->step_list);
  if (which->state_list != NULL) slurm_list_destroy(which->state_list);
}

static const char* outcome_of(uint32_t state) {
  if (state & JOB_RESIZING) return "resized";
  if (state == JOB_TIMEOUT || state == JOB_DEADLINE) return "timeout";
  if (state == JOB_CANCELLED || state == JOB_PREEMPTED || state == JOB_REQUEUE) return "cancelled";
  return state == JOB_NODE_FAIL ? "node_failed" : NULL;
}

// Each record begins with the word "record". A heterogeneous job brings all its components.
static void load_records(const struct request* request) {
  void* database = open_database(request);
  if (database == NULL) return;
  slurmdb_job_cond_t which = select_jobs(request, JOBCOND_FLAG_WHOLE_HETJOB);
  __auto_type records = slurmdb_jobs_get(database, &which);
  if (records == NULL) put_failure(request, errno != 0 ? errno : SLURM_ERROR);
  for (slurmdb_job_rec_t* job = NULL; records != NULL && (job = slurm_list_pop(records)) != NULL;
       slurmdb_destroy_job_rec(job)) {
    put_number(request, "record", job->jobid);
    put_number(request, "array", job->array_job_id);
    put_number(request, "array_index", job->array_task_id);
    put_number(request, "het_job", job->het_job_id);
    put_number(request, "uid", job->uid);
    put_number(request, "start", job->start);
    put_number(request, "end", job->end);
    put_number(request, "state", job->state);
    put_text(request, "outcome", outcome_of(job->state));
    put_text(request, "nodes", job->nodes);
    put_text(request, "admin_comment", job->admin_comment);
  }
  if (records != NULL) slurm_list_destroy(records);
  free_selection(&which);
}

// Each run of a job has a record, and only its state and its end can pick one out.
static void set_record_comment(const struct request* request) {
  void* database = open_database(request);
  if (database == NULL) return;
  slurmdb_job_cond_t which = select_jobs(request, JOBCOND_FLAG_NO_WHOLE_HETJOB);
  which.state_list = slurm_list_create(NULL);
  slurm_list_append(which.state_list, text_in(request, "state"));
  which.usage_start = which.usage_end = number_in(request, "end");
  slurmdb_job_rec_t change;
  memset(&change, 0, sizeof change);
  change.derived_ec = NO_VAL;
  change.admin_comment = text_in(request, "text");
  __auto_type changed = slurmdb_job_modify(database, &which, &change);
  if (changed == NULL) put_failure(request, errno != 0 ? errno : SLURM_ERROR);
  if (changed != NULL) put_number(request, "changed", slurm_list_count(changed));
  if (changed != NULL) slurm_list_destroy(changed);
  free_selection(&which);
}

// It also ends the view of the database that the calls so far have had.
static void commit(const struct request* request) {
  void* database = open_database(request);
  if (database == NULL || slurmdb_connection_commit(database, true) == 0) return;
  put_failure(request, errno != 0 ? errno : SLURM_ERROR);
}

static void load_settings(const struct request* request) {
  // libslurm has no call for its own slurm.conf.
  extern slurm_conf_t slurm_conf __attribute__((weak));
  if (&slurm_conf != NULL) put_text(request, "cluster", slurm_conf.cluster_name);
}

static void update_node(const struct request* request) {
  update_node_msg_t change;
  slurm_init_update_node_msg(&change);
  change.node_names = text_in(request, "node");
  change.extra = text_in(request, "extra");
  change.reason = text_in(request, "drain");
  if (change.reason != NULL) {
    change.node_state = NODE_STATE_DRAIN;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(26, 5, 0)
    change.reason_uid = 0;
#endif
  }
  if (slurm_update_node(&change) != 0) put_failure(request, errno);
}

static void answer(const struct request* request) {
  static const struct {
    const char* name;
    void (*run)(const struct request*);
  } kCalls[] = {{"load-job", load_job},
                {"load-node", load_node},
                {"set-comment", set_comment},
                {"cancel-job", cancel_job},
                {"load-records", load_records},
                {"set-record-comment", set_record_comment},
                {"commit", commit},
                {"load-settings", load_settings},
                {"update-node", update_node}};
  const char* name = text_in(request, "call");
  for (size_t i = 0; name != NULL && i < sizeof kCalls / sizeof *kCalls; ++i) {
    if (strcmp(name, kCalls[i].name) != 0) continue;
    kCalls[i].run(request);
    return;
  }
  put_text(request, "error", "the plugin is too old; run 'pinfold-build-slurm-plugin'");
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "--slurm-release") == 0) {
    printf("%02d.%02d\n", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
           SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    return 0;
  }
  struct request request = {.answer = fdopen(dup(STDIN_FILENO), "w")};
  if (request.answer == NULL) {
    fputs("pinfold-slurm-rpc: only pinfold-slurm runs this program\n", stderr);
    return 2;
  }
  slurm_init(argc > 1 ? argv[1] : NULL);
  char* word = NULL;
  for (size_t size = 0; getdelim(&word, &size, '\0', stdin) > 0;) {
    if (word[0] == '\0') {
      answer(&request);
      fputc('\0', request.answer);
      fflush(request.answer);
      while (request.count > 0) free(request.words[--request.count]);
    } else if (request.count < kMostWords) {
      request.words[request.count++] = word;
      word = NULL;
      size = 0;
    }
  }
  // Our caller waits for this, and the kernel frees what slurm_fini() would.
  _exit(0);
}
