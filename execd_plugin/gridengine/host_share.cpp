#include "execd_plugin/gridengine/host_share.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/text.h"

namespace pinfold::gridengine {
namespace {

using Place = EndedTask::Place;

constexpr const char* kUserTime = "ru_utime";
constexpr const char* kSystemTime = "ru_stime";
constexpr const char* kPeakMemory = "ru_maxrss";
constexpr double kMicroseconds = 1e6;
constexpr double kLargestFigure = 1e12;  // no real one is larger, and this converts safely

std::optional<double> figure_of(const device::Usage& gpu, GpuFigure figure) {
  const device::Figures& figures = gpu.figures;
  switch (figure) {
    case GpuFigure::count:
      return 1;
    case GpuFigure::peak_memory_bytes:
      return figures.peak_memory ? std::optional<double>(figures.peak_memory->count) : std::nullopt;
    case GpuFigure::busy_seconds:
      return figures.busy ? std::optional(seconds(*figures.busy)) : std::nullopt;
    case GpuFigure::utilization_percent:
      return figures.mean_utilization;
    case GpuFigure::energy_joules:
      return gpu.energy_joules;
  }
  return std::nullopt;
}

// The sum over the job's cards; of utilisation, the mean.
std::optional<double> total_of(const std::vector<device::Usage>& gpus, GpuFigure figure) {
  double sum = 0;
  unsigned known = 0;
  for (const device::Usage& gpu : gpus) {
    const auto value = figure_of(gpu, figure);
    sum += value.value_or(0);
    known += value ? 1 : 0;
  }
  if (known == 0) return std::nullopt;
  return figure == GpuFigure::utilization_percent ? sum / known : sum;
}

uint64_t microseconds_in(std::optional<Duration> time) {
  return std::chrono::duration_cast<std::chrono::microseconds>(time.value_or(Duration())).count();
}

uint64_t rounded(double value) {
  return static_cast<uint64_t>(std::round(std::max(value, 0.0)));
}

uint64_t excess(uint64_t amount, uint64_t over) {
  return amount - std::min(amount, over);
}

// The changes to one task's line.
class Line {
 public:
  Line(const EndedTask& task, Charged& charged) : task_(task), charged_(charged) {}

  // qacct's `cpu` is at least what execd has sampled of a task, its daemons included. So a task
  // takes all that ran in its own cgroup, or a later line would have some of that again.
  void add_cpu_time(const Usage& host) {
    const bool takes_rest = task_.place != Place::among_others;
    const Usage& used = takes_rest ? host : task_.own;
    if (!used.user_time || !used.system_time) {
      // The line keeps sge_shepherd's figures.
      for (const char* key : {kUserTime, kSystemTime}) {
        charged_[key] += rounded(written(key) * kMicroseconds);
      }
      return;
    }
    uint64_t user = microseconds_in(used.user_time);
    uint64_t total = user + microseconds_in(used.system_time);
    if (takes_rest) {
      // The kernel's total is exact, but it estimates the two parts anew for each cgroup.
      total = excess(total, charged_[kUserTime] + charged_[kSystemTime]);
      user = std::min(excess(user, charged_[kUserTime]), total);
    }
    add_time(kUserTime, user);
    add_time(kSystemTime, total - user);
  }

  // The kernel's peak counts page cache, unless the limit has pressed that out. Samples can miss
  // the peak of a short job, of which sge_shepherd has at least the largest process.
  void add_peak_memory(const Usage& host) {
    const auto held =
        host.limit_exceeded == true ? std::max(host.peak_memory, host.peak_held) : host.peak_held;
    const auto largest = static_cast<uint64_t>(written(kPeakMemory));
    const uint64_t peak = std::max(held.value_or(Bytes{}).count / kib(1).count, largest);
    if (task_.is_summed) return add_growth(kPeakMemory, peak);
    uint64_t& highest = charged_[kPeakMemory];
    const bool shows_peak =
        task_.place == Place::master || (task_.place == Place::last && peak > highest);
    if (shows_peak && peak > largest) changes_[kPeakMemory] = concat(peak);
    highest = std::max(highest, shows_peak ? peak : largest);
  }

  void add_gpu_figure(const std::string& key, GpuFigure figure, const report::Report& host) {
    const auto total = total_of(host.devices, figure);
    // The qmaster may add up the lines of all hosts, and a sum of percentages means nothing.
    if (!total || (figure == GpuFigure::utilization_percent && task_.place != Place::master))
      return;
    add_growth(key, rounded(*total));
  }

  // The part of the host's figure that no earlier line has.
  void add_growth(const std::string& key, uint64_t so_far) {
    const uint64_t growth = excess(so_far, charged_[key]);
    charged_[key] += growth;
    changes_.emplace(key, concat(growth));
  }

  [[nodiscard]] const Variables& changes() const { return changes_; }

 private:
  [[nodiscard]] double written(const char* key) const {
    const auto found = task_.usage.find(key);
    const double value =
        found == task_.usage.end() ? 0 : std::strtod(found->second.c_str(), nullptr);
    return value > 0 && value < kLargestFigure ? value : 0;
  }

  void add_time(const char* key, uint64_t microseconds) {
    charged_[key] += microseconds;
    changes_[key] = fixed(static_cast<double>(microseconds) / kMicroseconds, 6);
  }

  const EndedTask& task_;
  Charged& charged_;
  Variables changes_;
};

}  // namespace

Charged charged_with(const Usage& tasks) {
  return {{kUserTime, microseconds_in(tasks.user_time)},
          {kSystemTime, microseconds_in(tasks.system_time)}};
}

Variables charge(const EndedTask& task, const report::Report& host, const Settings& settings,
                 Charged& charged) {
  Line line(task, charged);
  line.add_cpu_time(host.usage);
  line.add_peak_memory(host.usage);
  if (task.place == Place::among_others) return line.changes();

  for (const auto& [key, figure] : settings.usage) line.add_gpu_figure(key, figure, host);
  if (!task.takes_any_key) return line.changes();
  for (const GpuFigure figure : all_gpu_figures()) {
    line.add_gpu_figure(to_string(figure), figure, host);
  }
  // Rogues are known only at the job's end, which on other hosts comes after the last line.
  if (task.place == Place::master) line.add_growth("rogue_count", host.rogues.count);
  if (host.usage.oom_kills) line.add_growth("oom_kills", *host.usage.oom_kills);
  return line.changes();
}

}  // namespace pinfold::gridengine
