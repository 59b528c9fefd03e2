// spank_pinfold.so: tells pinfold-slurm what Slurm is doing, and holds no logic of its own.
//
// Where a callback of slurmstepd fails, the job reads COMPLETED without having run. So none of them
// does: each task fails itself in task_init, unless it finds there that its step was admitted.
//
// The job's environment is its user's, and nothing is read from it while we are root.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <exception>

#include "base/directory.h"
#include "base/text.h"
#include "execd_plugin/slurm/reply.h"
#include "helper/process.h"
#include "proc/oom_score.h"

#pragma GCC visibility push(default)
extern "C" {
#include <slurm/spank.h>

// With these, the constants that SPANK_PLUGIN defines are exported in C++ too.
extern const char plugin_name[], plugin_type[];
extern const unsigned int plugin_version, spank_plugin_version;
SPANK_PLUGIN(pinfold, 1)
}
#pragma GCC visibility pop

namespace pinfold::slurm {
namespace {

using Words = std::vector<std::string>;

constexpr Duration kTimeout = std::chrono::minutes(5);
constexpr size_t kLongestCommand = 1024;

// Slurm gives callbacks no context, and each step a process of its own.
struct Step {
  // The reply that admitted the step, in memory that its tasks, which are forked before it, share.
  std::array<char, 64 << 10>* admission = nullptr;
  std::vector<pid_t> tasks;
  size_t ended = 0;
  std::optional<int> status;  // of the first task that failed
  std::string leaf;
  std::vector<Fd> procs_files;  // into the leaf; fixed before `forks_follow` is set
  std::atomic<bool> forks_follow = false;
} step;

// slurmstepd also forks the user's --task-epilog, which would run outside the job, and with
// slurmstepd's immunity from the OOM killer.
void follow_tasks() {
  if (!step.forks_follow) return;
  if (!proc::set_oom_score("0")) _exit(1);
  for (const Fd& file : step.procs_files) {
    if (write(file.get(), "0", 1) != 1) _exit(1);
  }
}

void open_procs_files(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    step.procs_files.emplace_back(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  }
  step.forks_follow = !paths.empty() && pthread_atfork(nullptr, nullptr, follow_tasks) == 0;
}

template <typename T>
T item(spank_t spank, spank_item_t which) {
  T value{};
  spank_get_item(spank, which, &value);
  return value;
}

std::string text_of(const char* text) {
  return text == nullptr ? "" : text;
}

std::string command_line(spank_t spank) {
  int count = 0;
  char** words = nullptr;
  spank_get_item(spank, S_JOB_ARGV, &count, &words);
  return printable(join(std::vector<const char*>(words, words + count), " "), kLongestCommand);
}

// The arguments of one callback.
struct Call {
  spank_t spank;
  std::vector<std::string_view> options;  // from plugstack.conf

  [[nodiscard]] std::string job() const {
    return concat("--job=", item<uint32_t>(spank, S_JOB_ID));
  }

  // Returns the reply, after passing on what it has to say.
  [[nodiscard]] std::optional<Reply> ask(Words command) const {
    for (const std::string_view option : options) command.push_back(concat("--", option));
    const auto answer = helper::call(helper_command(std::move(command)), kTimeout);
    if (!answer) {
      slurm_error("pinfold: %s", answer.error().text().c_str());
      return std::nullopt;
    }
    Reply reply = from_fields(*answer);
    for (const std::string& line : reply.for_user) slurm_spank_log("pinfold: %s", line.c_str());
    for (const std::string& line : reply.for_admin) slurm_info("pinfold: %s", line.c_str());
    return reply;
  }

  // The same outside a step, where our environment is one that slurmd has built.
  [[nodiscard]] bool ask_for_node(Words command) const {
    std::array<char, PATH_MAX> program{};
    if (realpath("/proc/self/exe", program.data()) != nullptr) {
      command.push_back(concat("--slurmd=", parent_path(program.data()), "/slurmd"));
    }
    command.push_back("--slurm-conf=" + text_of(getenv("SLURM_CONF")));
    command.push_back("--cluster=" + text_of(getenv("SLURM_CLUSTER_NAME")));
    command.push_back("--node=" + text_of(getenv("SLURMD_NODENAME")));
    return ask(std::move(command)).has_value();
  }

  [[nodiscard]] std::optional<Reply> ask_for_step(Words command) const {
    command.insert(command.end(), {job(), concat("--step=", item<uint32_t>(spank, S_JOB_STEPID))});
    return ask(std::move(command));
  }
};

bool on_init(const Call& call) {
  if (spank_context() == S_CTX_SLURMD) return call.ask_for_node({"node-up"});
  if (spank_context() != S_CTX_REMOTE) return true;
  void* shared = mmap(nullptr, sizeof *step.admission, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared != MAP_FAILED) step.admission = static_cast<decltype(step.admission)>(shared);
  return true;
}

bool on_prolog(const Call& call) {
  return call.ask_for_node({"prolog", call.job(),
                            concat("--uid=", item<uid_t>(call.spank, S_JOB_UID)),
                            "--gpus=" + text_of(getenv("SLURM_JOB_GPUS"))});
}

// No task goes on before the last is forked, so one call admits them all. The extern step has none.
bool on_admit(const Call& call) {
  spank_t spank = call.spank;
  if (const auto task = item<pid_t>(spank, S_TASK_PID); task > 0) {
    step.tasks.push_back(task);
    if (step.tasks.size() < item<uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT)) return true;
  }
  const auto answer = call.ask_for_step(
      {"admit", "--cores=" + text_of(item<const char*>(spank, S_JOB_ALLOC_CORES)),
       "--step-cores=" + text_of(item<const char*>(spank, S_STEP_ALLOC_CORES)),
       concat("--mem=", item<uint64_t>(spank, S_JOB_ALLOC_MEM)), "--tasks=" + join(step.tasks, ","),
       "--command=" + (step.tasks.empty() ? "" : command_line(spank))});
  if (!answer) return false;
  step.leaf = answer->leaf;
  open_procs_files(answer->procs_files);
  if (step.admission != nullptr) {
    helper::encode(to_fields(*answer)).copy(step.admission->data(), step.admission->size() - 1);
  }
  return true;
}

// In the task, as its user.
bool enter(const Call& call) {
  if (step.admission == nullptr || step.admission->front() == '\0') {
    slurm_error("pinfold: the task does not start, since its limits are not in force");
    return false;
  }
  const Reply reply = from_fields(helper::decode(step.admission->data()));
  for (const auto& [name, value] : reply.environment) {
    spank_setenv(call.spank, name.c_str(), value.c_str(), 1);
  }
  for (const auto& [variable, names] : reply.gpu_variables) {
    std::array<char, 4096> list{};
    if (spank_getenv(call.spank, variable.c_str(), list.data(), list.size()) == ESPANK_SUCCESS) {
      spank_setenv(call.spank, variable.c_str(), translate(list.data(), names).c_str(), 1);
    }
  }
  return true;
}

bool on_dismiss(const Call& call) {
  if (step.leaf.empty()) return true;
  step.forks_follow = false;
  Words command{"dismiss", "--leaf=" + std::exchange(step.leaf, {})};
  if (step.status) command.push_back(concat("--status=", *step.status));
  // Without cgroups, a signal for the step goes to every descendant of slurmstepd, and srun sends
  // SIGKILL at just this moment when it is cancelled.
  return call.ask_for_step(command) || call.ask_for_step(command);
}

// After the last task's turn here Slurm kills the leftovers, and may close the job's record.
bool note_exit(const Call& call) {
  if (step.status.value_or(0) == 0) step.status = item<int>(call.spank, S_TASK_EXIT_STATUS);
  return ++step.ended < step.tasks.size() || on_dismiss(call);
}

bool on_epilog(const Call& call) {
  return call.ask_for_node({"epilog", call.job()});
}

enum class Failure : bool { is_logged, counts };

int serve(bool (*work)(const Call&), Failure failure, spank_t spank, int count, char** options) {
  try {
    if (work({spank, {options, options + count}})) return 0;
  } catch (const std::exception& error) {
    slurm_error("pinfold: %s", error.what());
  }
  return failure == Failure::counts ? -1 : 0;
}

}  // namespace
}  // namespace pinfold::slurm

#define PINFOLD_CALLBACK(name, work, failure)                                   \
  extern "C" int slurm_spank_##name(spank_t spank, int count, char** options) { \
    using namespace pinfold::slurm;                                             \
    return serve(work, Failure::failure, spank, count, options);                \
  }

PINFOLD_CALLBACK(init, on_init, is_logged)
PINFOLD_CALLBACK(job_prolog, on_prolog, counts)  // the node drains, and the job is requeued
PINFOLD_CALLBACK(task_post_fork, on_admit, is_logged)
PINFOLD_CALLBACK(task_init, enter, counts)  // the job fails
PINFOLD_CALLBACK(task_exit, note_exit, is_logged)
PINFOLD_CALLBACK(exit, on_dismiss, is_logged)    // for a launch that failed after admission
PINFOLD_CALLBACK(job_epilog, on_epilog, counts)  // the node drains
