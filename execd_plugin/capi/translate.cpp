#include "execd_plugin/capi/translate.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "base/text.h"
#include "resource/device.h"
#include "resource/request_text.h"

namespace pinfold::capi {
namespace {

constexpr uint64_t kLongestMilliseconds = uint64_t{100} * 365 * 24 * 3600 * 1000;

// Reads a request's members one after another, and keeps the first complaint.
class Members {
 public:
  template <typename T>
  void number(const char* name, uint64_t value, uint64_t most, T& target) {
    if (value > most) {
      note(name, Error{concat(value, " is too large"), concat("give at most ", most), EINVAL});
    } else if (value > 0) {
      target = static_cast<unsigned>(value);
    }
  }

  void amount(const char* name, uint64_t bytes, std::optional<Bytes>& target) {
    if (bytes > 0) text(name, std::to_string(bytes).c_str(), target, parse_amount);
  }

  template <typename T, typename Parse>
  void text(const char* name, const char* value, T& target, Parse parse) {
    if (value == nullptr) return;
    auto parsed = parse(value);
    if (parsed) {
      target = std::move(*parsed);
    } else {
      note(name, parsed.error());
    }
  }

  template <typename Add>
  void list(const char* name, const char* const* entries, Request& request, Add add) {
    for (; entries != nullptr && *entries != nullptr; ++entries) {
      if (const Status added = add(request, *entries); !added) note(name, added.error());
    }
  }

  void note(const char* name, const Error& error) {
    if (status_) status_ = Error{concat(name, ": ", error.cause), error.remedy, EINVAL};
  }

  Status status() const { return status_; }

 private:
  Status status_;
};

Status add_device_id(Request& request, std::string_view id) {
  request.device_ids.emplace_back(id);
  return {};
}

void read_resources(Members& members, const pinfold_request& asked, Request& request) {
  members.number("cores", asked.cores, INT_MAX, request.cores);
  members.number("threads", asked.threads, INT_MAX, request.threads);
  members.number("whole_nodes", asked.whole_nodes, INT_MAX, request.whole_nodes);
  members.number("pids", asked.pids, INT_MAX, request.pids);
  if (asked.gpus > 0) members.number("gpus", asked.gpus, INT_MAX, request.devices[kGpuKind]);
  members.amount("memory_bytes", asked.memory_bytes, request.memory);
  members.amount("swap_bytes", asked.swap_bytes, request.swap);
  members.amount("gpu_memory_bytes", asked.gpu_memory_bytes, request.gpu_memory);
  members.text("job_class", asked.job_class, request.job_class, parse_job_class);
  members.text("policy", asked.policy, request.policy, parse_policy);
  members.text("strategy", asked.strategy, request.strategy, parse_strategy);
  members.text("cpus", asked.cpus, request.cpus, parse_cpus);
  members.text("mems", asked.mems, request.mems, parse_nodes);
  members.text("memory_by_node", asked.memory_by_node, request.memory_by_node, parse_bytes_by_node);
  members.list("device_ids", asked.device_ids, request, add_device_id);
  members.list("devices", asked.devices, request, add_devices);
  members.list("huge_pages", asked.huge_pages, request, add_huge_pages);
  members.list("labels", asked.labels, request, add_label);
  if (asked.pool != nullptr) request.pool = asked.pool;
  request.best_effort = (asked.flags & PINFOLD_BEST_EFFORT) != 0;
}

Result<proc::Identity> owner_process(int64_t pid) {
  auto owner = proc::identify(static_cast<pid_t>(std::clamp<int64_t>(pid, 0, INT_MAX)));
  if (owner) return owner;
  return Error{concat("there is no process ", pid), "give one that lives as long as the job"};
}

// Recovery runs in other directories, and would at once take the job for lost if it were missing.
Result<std::string> owner_path(const std::string& path) {
  struct stat status {};
  if (path.starts_with('/') && lstat(path.c_str(), &status) == 0) return path;
  return Error{concat(quote(path), " is not an absolute path, or does not exist"),
               "give one that is removed when the job is over"};
}

int64_t figure(const std::optional<uint64_t>& count) {
  return count ? static_cast<int64_t>(std::min<uint64_t>(*count, INT64_MAX)) : PINFOLD_UNKNOWN;
}

int64_t figure(const std::optional<Bytes>& size) {
  return size ? figure(std::optional(size->count)) : PINFOLD_UNKNOWN;
}

int64_t figure(const std::optional<Duration>& span) {
  return span ? *span / std::chrono::microseconds(1) : PINFOLD_UNKNOWN;
}

int64_t number_of(report::Reason reason) {
  switch (reason) {
    case report::Reason::exited:
      return PINFOLD_EXITED;
    case report::Reason::signaled:
      return PINFOLD_SIGNALED;
    case report::Reason::oom:
      return PINFOLD_OOM;
    case report::Reason::timeout:
      return PINFOLD_TIMEOUT;
    case report::Reason::lost:
      return PINFOLD_LOST;
  }
  return PINFOLD_UNKNOWN;
}

}  // namespace

Result<job::Launch> launch_of(const pinfold_request& request, const JobId& id) {
  if ((request.flags & ~uint64_t{PINFOLD_BEST_EFFORT}) != 0) {
    return Error{"the pinfold_request sets a flag that this release does not know",
                 "upgrade Pinfold, or leave that flag out", E2BIG};
  }
  job::Launch launch{.id = id, .needs_monitor = true};
  Members members;
  read_resources(members, request, launch.request);
  members.text("user", request.user, launch.user, proc::find_account);
  members.text("owner_path", request.owner_path, launch.owner.path, owner_path);
  if (request.owner_pid != 0) {
    auto owner = owner_process(request.owner_pid);
    if (!owner) members.note("owner_pid", owner.error());
    launch.owner.process = std::move(owner).or_unknown();
  }
  if (const uint64_t limit = request.time_limit_milliseconds; limit > 0) {
    launch.time_limit = std::chrono::milliseconds(std::min(limit, kLongestMilliseconds));
  }
  TRY(members.status());
  return launch;
}

pinfold_usage usage_so_far(const std::optional<report::Report>& report) {
  pinfold_usage usage;
  static_assert(PINFOLD_UNKNOWN == ~0, "every bit of an unknown figure is set");
  std::memset(&usage, 0xff, sizeof usage);
  if (!report) return usage;
  const Usage& used = report->usage;
  usage.wall_microseconds = figure(report->wall_time);
  usage.user_microseconds = figure(used.user_time);
  usage.system_microseconds = figure(used.system_time);
  usage.peak_memory_bytes = figure(used.peak_memory);
  usage.peak_held_bytes = figure(used.peak_held);
  usage.peak_swap_bytes = figure(used.peak_swap);
  usage.oom_kills = figure(used.oom_kills);
  usage.read_bytes = figure(used.read);
  usage.write_bytes = figure(used.written);
  usage.peak_processes = figure(used.peak_processes);
  return usage;
}

pinfold_usage usage_at_end(const std::optional<report::Report>& report) {
  pinfold_usage usage = usage_so_far(report);
  if (!report) return usage;
  usage.reason = number_of(report->reason);
  usage.exit_code = report->exit.code.value_or(PINFOLD_UNKNOWN);
  usage.exit_signal = report->exit.signal.value_or(PINFOLD_UNKNOWN);
  usage.rogue_count = static_cast<int64_t>(report->rogues.count);
  usage.stuck_count = static_cast<int64_t>(report->rogues.stuck_count);
  return usage;
}

}  // namespace pinfold::capi
