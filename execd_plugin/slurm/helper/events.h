// What pinfold-slurm does at each of the plugin's callbacks.
//
//     node-up   slurmd starts         finish the jobs whose epilog never came       node.cpp
//     prolog    before the steps      check the host, and note the job's GPUs       prolog.cpp
//     admit     a step has forked     Start, if it is the first; Enter              step.cpp
//     dismiss   its tasks have ended  Leave; the summary goes to the AdminComment   step.cpp
//     epilog    after the steps       Finish                                        epilog.cpp
//     attend    the extern step runs  stay with the job, under some settings        attendant.cpp
//
// slurmctld is asked only for what slurmd does not say, and never before a job starts if that can
// be avoided. docs/slurm.md counts the requests.
//
// An error drains the node, except in watch mode, and in admit and dismiss, where a job could have
// caused it. What does not go wrong for the job, such as a master that is silent, is only a line of
// the reply.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/directory.h"
#include "base/result.h"
#include "execd_plugin/slurm/reply.h"
#include "job/lifecycle.h"
#include "resource/job_id.h"

namespace pinfold::slurm {

// The command line. Each event gets the members that Slurm knows by then.
struct Event {
  std::vector<std::string> arguments;  // all of it, from the event's name on

  // From plugstack.conf.
  std::string config_file;
  bool best_effort = false;
  bool no_comment = false;
  bool no_extra = false;
  bool with_publish = false;
  Duration extra_interval = std::chrono::minutes(1);

  bool has_database = false;

  // Outside a step.
  std::string slurmd;  // the program
  std::string slurm_conf;
  std::string cluster;
  std::string node;
  uid_t uid = 0;
  std::string gpus;
  std::string release;       // of Slurm: "22.05"
  bool late_prolog = false;  // the node's first step sets it off
  bool run_in_job = false;
  bool relay = false;
  bool knows_rules = false;  // the plugin tells the partition, and enters private areas

  // What slurmd tells a prolog or an epilog. Under RunInJob it tells nothing.
  std::string account;
  std::string partition;
  std::optional<unsigned> restarts;
  std::optional<unsigned> node_count;
  std::string nodes;  // in a late prolog, only those of the step
  std::string cpus_by_node;
  std::optional<uint32_t> het_job;
  std::optional<uint32_t> start_time;  // from Slurm 23.02
  std::optional<uint32_t> job_status;

  // Set by the attendant, whose helpers are no children of a slurmstepd.
  std::optional<pid_t> slurmstepd;

  uint32_t job = 0;
  uint32_t step = 0;
  std::string cores;
  std::string step_cores;
  std::optional<Bytes> memory;
  std::vector<pid_t> tasks;
  std::string command;  // from a plugin of release 0.1.0
  std::vector<std::string> command_words;
  std::string array_task;    // "12_3"
  std::string name;          // the user chooses these two
  std::string script_facts;  // what the batch step was given for its steps
  std::string leaf;
  std::optional<int> wait_status;
  bool never_ran = false;

  [[nodiscard]] JobId id() const { return {.job = job}; }
  [[nodiscard]] bool comments() const { return !no_comment && !with_publish; }
  [[nodiscard]] pid_t supervisor() const { return slurmstepd.value_or(getppid()); }
};

Result<Reply> node_up(const job::Host& host, const Event& event);
Result<Reply> prolog(const job::Host& host, const Event& event);
Result<Reply> admit(const job::Host& host, const Event& event);
Result<Reply> dismiss(const job::Host& host, const Event& event);
Result<Reply> epilog(const job::Host& host, const Event& event);
Result<Reply> attend(const job::Host& host, const Event& event);

Result<Reply> ask_attendant(const Directory& notes, const Event& event);
// For an event that came that way, whose pids are those inside the job.
Result<std::vector<pid_t>> host_pids_of_tasks(const Event& event);

// These wait for the master, so they run in processes that nobody waits for.
Result<Reply> sweep(const job::Host& host, const Event& event);         // node.cpp
Result<Reply> update_extra(const job::Host& host, const Event& event);  // extra.cpp
Result<Reply> archive(const job::Host& host, const Event& event);       // archive.cpp

// Has the node's Extra brought up to date after a while, together with any other changes until
// then.
void update_extra_later(const job::Host& host, const Event& event);
// Has the report's summary put in slurmdbd, once the job's end is there.
Status archive_later(const job::Host& host, const Event& event, const report::Report& report);
// Takes up the summaries that still wait for that.
Status resume_archive(const job::Host& host, const Event& event);

// slurmd leaves out the prolog of a requeued job that comes back within minutes, on a node that
// does not run its script. For a step without a note, this makes up for that. False in any other
// case.
Result<bool> make_up_for_prolog(const job::Host& host, const Event& event);

// Finishes the job's run on this node, if there is one.
Status end_lost_run(const job::Host& host, const Directory& notes, uint32_t job);

// Prepares the cgroup root, and moves this process to its supervisors. A child of slurmstepd may
// be born among the job's processes, under their limits and their device fence.
Status leave_job_cgroups(const job::Host& host);

// For an event that has failed. In watch mode that must neither fail the job nor drain the node.
[[nodiscard]] bool is_watched(const Event& event);

// Whether the failure of a start means that the next job would fail here too.
[[nodiscard]] bool drains_node(ErrorKind kind);
// Does what it can, since Slurm's own word for the cause is "Prolog error".
void drain_node(const Event& event, const Error& cause);

}  // namespace pinfold::slurm
