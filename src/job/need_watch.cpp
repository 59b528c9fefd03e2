#include "job/need_watch.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace pinfold::job {
namespace {

constexpr size_t kVisitsPerSample = 4;
// The part by which an old reading may raise the final figure.
constexpr uint64_t kNeedPerSlack = 32;
// In a shorter run, most of the work can lie between two samples.
constexpr Duration kShortestMeasuredRun = std::chrono::seconds(2);

// This file takes no lock that the process could hold.
Bytes mapped_files_of(pid_t pid) {
  const std::string status = read_file(concat("/proc/", pid, "/status")).value_or("");
  std::string_view amount = field(status, "RssFile").value_or("");
  return kib(parse_integer<uint64_t>(take_word(amount)).value_or(0));
}

}  // namespace

void NeedWatch::look(const Job& job, const PidMap& members, sample::Sample& sample) {
  std::erase_if(mappings_,
                [&members](const auto& entry) { return !members.contains(entry.first); });
  for (size_t visit = 0; visit < std::min(kVisitsPerSample, members.size()); ++visit) {
    const auto following = members.upper_bound(last_visited_);
    last_visited_ = (following == members.end() ? members.begin() : following)->first;
    mappings_[last_visited_] = mapped_files_of(last_visited_);
  }
  for (const auto& [pid, mapped] : mappings_) {
    sample.largest_mapping = std::max(sample.largest_mapping, mapped);
    sample.all_mappings += mapped;
  }
  // This comes second, so that a mapping which is growing does not seem borrowed.
  sample.memory = cgroup::read_memory_in_use(job.tree);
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
    known.now = cgroup::read_memory_in_use(job.tree);
    known.marks_reused_pages = cgroup::kernel_marks_reused_pages();
    known.read_ahead = cgroup::largest_read_ahead();
  }
  const auto [size, doubt] = sample::final_need(known, report.usage);
  report.usage.needed = size;
  report.need_doubt = doubt;
  if (known.now) report.usage.refaulted = known.now->refaulted;
}

}  // namespace pinfold::job
