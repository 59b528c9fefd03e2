#include "job/need_watch.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cgroup/members.h"

namespace pinfold::job {
namespace {

constexpr size_t kVisitsPerSample = 4;
constexpr size_t kMostProcessesToSum = 16;
// The part by which an old reading may raise the final figure.
constexpr uint64_t kNeedPerSlack = 32;
// In a shorter run, most of the work can lie between two samples.
constexpr Duration kShortestMeasuredRun = std::chrono::seconds(2);

// Unlike "stat", this file takes no lock that the process could hold.
std::string status_of(pid_t pid) {
  return read_file(concat("/proc/", pid, "/status")).value_or("");
}

Bytes size_in(std::string_view status, std::string_view key) {
  std::string_view amount = field(status, key).value_or("");
  return kib(parse_integer<uint64_t>(take_word(amount)).value_or(0));
}

std::optional<Bytes> unfilled_mappings(const cgroup::Tree& job) {
  const auto pids = cgroup::processes(job);
  if (!pids || pids->size() > kMostProcessesToSum) return std::nullopt;
  Bytes sum;
  for (const pid_t pid : *pids) {
    const std::string status = status_of(pid);
    // Mapped files are not subtracted, since they may have grown after the cgroup was read.
    sum += size_in(status, "VmSize") - size_in(status, "RssAnon");
  }
  return sum;
}

}  // namespace

std::optional<Bytes> NeedWatch::recent_anonymous(pid_t pid) const {
  const auto found = visits_.find(pid);
  if (found == visits_.end() || found->second.look + 1 < looks_) return std::nullopt;
  return found->second.anonymous;
}

void NeedWatch::visit(pid_t pid, sample::Sample& sample) {
  const std::string status = status_of(pid);
  const Bytes anonymous = size_in(status, "RssAnon");
  const Bytes mapped = size_in(status, "RssFile");
  Visit& last = visits_[pid];
  // A new process may have got all of its parent's memory without a fault.
  const pid_t parent = parse_integer<pid_t>(field(status, "PPid").value_or("")).value_or(0);
  const std::optional<Bytes> start = last.anonymous ? last.anonymous : recent_anonymous(parent);
  if (start && latest_ && last.look + 1 == looks_) {
    sample.gained_anonymous += anonymous - *start;
    sample.gained_mappings += mapped - last.mapped;
  }
  last = {looks_, anonymous, mapped};
}

void NeedWatch::look(const Job& job, const PidMap& members, sample::Sample& sample) {
  std::erase_if(visits_, [&members](const auto& entry) { return !members.contains(entry.first); });
  for (const auto& [pid, entry] : members) visits_.try_emplace(pid, Visit{.look = looks_});
  ++looks_;
  for (size_t count = 0; count < std::min(kVisitsPerSample, members.size()); ++count) {
    const auto following = members.upper_bound(last_visited_);
    last_visited_ = (following == members.end() ? members.begin() : following)->first;
    visit(last_visited_, sample);
  }
  for (const auto& [pid, last] : visits_) {
    sample.largest_mapping = std::max(sample.largest_mapping, last.mapped);
    sample.all_mappings += last.mapped;
  }
  // This comes second, so that a mapping which is growing does not seem borrowed.
  sample.memory = cgroup::read_memory_in_use(job.tree, sample.gauges.threads.value_or(0));
  if (auto& now = sample.memory) {
    const bool may_have_begun_mapping =
        !latest_ || now->major_faults > latest_->major_faults || now->mapped > latest_->mapped;
    now->unfilled = may_have_begun_mapping ? unfilled_mappings(job.tree) : latest_->unfilled;
  }
  before_ = std::exchange(latest_, sample.memory);
}

sample::Need NeedWatch::next(sample::Need saved, const sample::Sample& sample) const {
  if (before_ && sample.memory) saved.last = before_;
  return sample::with_need(saved, sample);
}

bool NeedWatch::is_worth_saving(const sample::Need& saved, const sample::Sample& sample) const {
  const Bytes known = saved.total();
  return next(saved, sample).total() > known ||
         sample::with_need(saved, sample).total() > known + Bytes{known.count / kNeedPerSlack};
}

void add_need(const Job& job, report::Report& report) {
  if (!job.of_this_boot() || job.progress().moved_out.contains("memory")) return;
  sample::NeedAtEnd known{.so_far = job.progress().need,
                          .is_short = report.wall_time < kShortestMeasuredRun};
  if (known.so_far.last || !report.usage.peak_memory) {
    known.now = cgroup::read_memory_in_use(job.tree, /*threads=*/0);
    known.marks_reused_pages = cgroup::kernel_marks_reused_pages();
    known.read_ahead = cgroup::largest_read_ahead();
  }
  const auto [size, doubt] = sample::final_need(known, report.usage);
  report.usage.needed = size;
  report.need_doubt = doubt;
  if (known.now) report.usage.refaulted = known.now->refaulted;
}

}  // namespace pinfold::job
