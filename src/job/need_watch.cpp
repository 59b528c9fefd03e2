#include "job/need_watch.h"

#include <algorithm>
#include <utility>

#include "cgroup/members.h"
#include "proc/process.h"
#include "sample/sources.h"

namespace pinfold::job {
namespace {

constexpr size_t kVisitsPerSample = 4;
constexpr size_t kMostProcessesToSum = 16;
// The part by which an old reading may raise the final figure.
constexpr uint64_t kNeedPerSlack = 32;
// In a shorter run, most of the work can lie between two samples.
constexpr Duration kShortestMeasuredRun = std::chrono::seconds(2);

// It reads the processes again, since one may have begun a mapping just before the cgroup was read.
std::optional<Bytes> unfilled_mappings(const cgroup::Tree& job, const sample::Members& earlier) {
  if (earlier.pids().size() > kMostProcessesToSum) return std::nullopt;
  const auto pids = cgroup::processes(job);
  if (!pids || pids->size() > kMostProcessesToSum) return std::nullopt;
  Bytes sum;
  for (const pid_t pid : *pids) {
    const proc::ProcessStatus status = proc::status(pid).value_or({});
    // Mapped files are not subtracted, since they may have grown after the cgroup was read.
    sum += status.address_space - status.anonymous;
  }
  return sum;
}

}  // namespace

std::optional<Bytes> NeedWatch::recent_anonymous(pid_t pid) const {
  const auto found = visits_.find(pid);
  if (found == visits_.end() || found->second.look + 1 < looks_) return std::nullopt;
  return found->second.anonymous;
}

void NeedWatch::visit(sample::Members& members, pid_t pid, sample::Sample& sample) {
  const proc::ProcessStatus now = members.status(pid).value_or(proc::ProcessStatus{});
  Visit& last = visits_[pid];
  // A new process may have got all of its parent's memory without a fault.
  const std::optional<Bytes> start = last.anonymous ? last.anonymous : recent_anonymous(now.parent);
  if (start && latest_ && last.look + 1 == looks_) {
    sample.gained_anonymous += now.anonymous - *start;
    sample.gained_mappings += now.mapped - last.mapped;
  }
  last = {looks_, now.anonymous, now.mapped};
}

void NeedWatch::look(const cgroup::Files& job, sample::Members& members, sample::Sample& sample) {
  std::erase_if(visits_, [&members](const auto& entry) { return !members.contains(entry.first); });
  for (const pid_t pid : members.pids()) visits_.try_emplace(pid, Visit{.look = looks_});
  ++looks_;
  for (size_t count = 0; count < std::min(kVisitsPerSample, members.pids().size()); ++count) {
    last_visited_ = members.next_after(last_visited_);
    visit(members, last_visited_, sample);
  }
  for (const auto& [pid, last] : visits_) {
    sample.largest_mapping = std::max(sample.largest_mapping, last.mapped);
    sample.all_mappings += last.mapped;
  }
  // This comes second, so that a mapping which is growing does not seem borrowed.
  sample::add_memory(sample, job);
  if (auto& now = sample.memory) {
    const bool may_have_begun_mapping =
        !latest_ || now->major_faults > latest_->major_faults || now->mapped > latest_->mapped;
    now->unfilled =
        may_have_begun_mapping ? unfilled_mappings(job.tree(), members) : latest_->unfilled;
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
