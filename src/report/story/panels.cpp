#include "report/story/panels.h"

#include <algorithm>

#include "base/text.h"
#include "report/read/whole.h"
#include "report/story/balance.h"

namespace pinfold::story {
namespace {

constexpr size_t kPartsOfAJointCurve = 80;
constexpr size_t kMostGpusDrawn = 16;
constexpr size_t kGpusDrawnOfMany = 4;

using Figure = Steps HostRecording::*;

Steps to_steps(const Curve& curve, double length) {
  Steps steps;
  const double width = length / curve.size();
  for (size_t i = 0; i < curve.size(); ++i) {
    if (const auto& value = curve[i]) steps.push_back({i * width, (i + 1) * width, *value});
  }
  return steps;
}

class PanelMaker {
 public:
  PanelMaker(const accounting::Run& run, const Recording& recording)
      : run_(run), recording_(recording) {
    for (const HostRecording& host : recording.hosts) {
      if (host.report->timeline) hosts_.push_back(&host);
    }
  }

  Panels make() && {
    if (hosts_.empty() || recording_.length <= 0) return {};
    add_cpus();
    add_memory();
    add_balance();
    add_io();
    add_stalls();
    add_gpus();
    if (const size_t rest = run_.size() - hosts_.size(); rest > 0)
      panels_.left_out.push_back(
          concat("The plots leave out ", counted(rest, "host"), " without a timeline."));
    return std::move(panels_);
  }

 private:
  [[nodiscard]] std::string titled(std::string_view title, std::string_view of_many) const {
    return concat(title, hosts_.size() > 1 ? of_many : recording_.on(*hosts_.front()));
  }

  // Unknown where a host that was running then does not know its part.
  [[nodiscard]] Steps sum(Figure figure) const {
    if (hosts_.size() == 1) return hosts_.front()->*figure;
    Curve curve(kPartsOfAJointCurve);
    const double width = recording_.length / kPartsOfAJointCurve;
    for (size_t i = 0; i < curve.size(); ++i) {
      double total = 0;
      double covered = 0;
      bool is_known = true;
      for (const HostRecording* host : hosts_) {
        const Steps& steps = host->*figure;
        const Steps part = between(steps, i * width, (i + 1) * width);
        const bool is_within =
            steps.empty() || (steps.front().from < i * width && steps.back().to > (i + 1) * width);
        if (part.empty() && is_within) is_known = false;
        // Its report so far is older than the others, and it has worked on since.
        if (host->report->running && !steps.empty() && steps.back().to < (i + 0.99) * width)
          is_known = false;
        total += mean_of(part).value_or(0) * time_of(part);
        covered = std::max(covered, time_of(part));
      }
      if (is_known && covered > 0) curve[i] = total / covered;
    }
    return to_steps(curve, recording_.length);
  }

  [[nodiscard]] Steps highest(Figure figure) const {
    if (hosts_.size() == 1) return hosts_.front()->*figure;
    Curve curve(kPartsOfAJointCurve);
    for (const HostRecording* host : hosts_) {
      const Curve own = narrowed(host->*figure, recording_.length, curve.size());
      for (size_t i = 0; i < curve.size(); ++i) curve[i] = std::max(curve[i], own[i]);
    }
    return to_steps(curve, recording_.length);
  }

  // A chart whose values stay below `least` has its words, and no plot.
  void add(Chart chart, Topic topic, bool is_main, double least = 0) {
    std::erase_if(chart.lines, [](const Line& line) { return line.steps.empty(); });
    const double peak = chart.peak();
    if (chart.lines.empty()) {
      chart.summary = "not measured";
      chart.limit.reset();
    } else if (peak < least) {
      chart.summary = peak > 0 ? "almost none" : "none";
      chart.lines.clear();
    } else {
      const auto mean = mean_of(chart.lines.front().steps);
      if (chart.summary.empty()) {
        if (mean && chart.lines.size() == 1 && chart.unit != Unit::bytes)
          chart.summary = concat("mean ", amount(*mean, chart.unit), ", ");
        chart.summary += "peak " + amount(peak, chart.unit);
      }
    }
    panels_.all.push_back({std::move(chart), topic, is_main});
  }

  void add_cpus() {
    Chart chart{.title = titled("CPUs busy", " on all hosts"),
                .lines = {{"CPUs", sum(&HostRecording::cpus)}},
                .least_top = 1};
    size_t had = 0;
    for (const HostRecording* host : hosts_) had += accounting::cpus_had(*host->report);
    if (had > 0) chart.limit = {static_cast<double>(had), concat(had, " available")};
    add(std::move(chart), Topic::cpus, true);
  }

  void add_memory() {
    Chart chart{.title = titled("Memory held", " on the fullest host"),
                .unit = Unit::bytes,
                .lines = {{"held", highest(&HostRecording::held)}},
                .least_top = mib(1).count};
    const auto& limit = hosts_.front()->report->grant.memory;
    const auto has_it = [&](const HostRecording* host) {
      return host->report->grant.memory == limit;
    };
    if (limit && std::ranges::all_of(hosts_, has_it))
      chart.limit = {static_cast<double>(limit->count), concat("limit ", *limit)};
    add(std::move(chart), Topic::memory, true);
  }

  void add_balance() {
    std::vector<Load> loads = host_loads(run_);
    std::erase_if(loads,
                  [this](const Load& load) { return recording_.hosts[load.host].cpus.empty(); });
    if (loads.size() < 2) return;
    Chart chart{.title = "CPUs of two hosts",
                .summary = "the busiest and the least busy",
                .unit = Unit::percent,
                .least_top = 100};
    for (const Load& load : {loads.back(), loads.front()}) {
      const HostRecording& host = recording_.hosts[load.host];
      const size_t cpus = accounting::cpus_had(*host.report);
      chart.lines.push_back({host.name, host.cpus});
      for (Step& step : chart.lines.back().steps) step.value *= 100.0 / cpus;
    }
    add(std::move(chart), Topic::hosts, false);
  }

  void add_io() {
    add({.title = titled("Disk I/O", " of all hosts"),
         .unit = Unit::bytes_per_second,
         .lines = {{"read", sum(&HostRecording::read)}, {"written", sum(&HostRecording::written)}}},
        Topic::io, false, kib(1).count);
  }

  void add_stalls() {
    add({.title = titled("Time spent waiting", " on the worst host"),
         .unit = Unit::percent,
         .lines = {{"for I/O", highest(&HostRecording::io_stall)},
                   {"for memory", highest(&HostRecording::memory_stall)},
                   {"for a CPU", highest(&HostRecording::cpu_stall)}},
         .least_top = 100},
        Topic::stalls, false, 2);
  }

  void add_gpus() {
    std::vector<const GpuRecording*> gpus;
    for (const HostRecording* host : hosts_) {
      for (const GpuRecording& gpu : host->gpus) gpus.push_back(&gpu);
    }
    if (gpus.size() > kMostGpusDrawn) {
      panels_.left_out.push_back(concat("Of ", gpus.size(), " GPUs, the plots show the ",
                                        kGpusDrawnOfMany - 1, " least busy and the busiest."));
      std::ranges::stable_sort(gpus, {},
                               [](const GpuRecording* gpu) { return mean_of(gpu->busy); });
      gpus.erase(gpus.begin() + kGpusDrawnOfMany - 1, gpus.end() - 1);
    }
    for (const GpuRecording* gpu : gpus) {
      add({.title = gpu->name + " busy",
           .unit = Unit::percent,
           .lines = {{"busy", gpu->busy}},
           .least_top = 100},
          Topic::gpus, false);
      panels_.all.back().gpu = gpu->name;
      Chart memory{
          .title = gpu->name + " memory", .unit = Unit::bytes, .lines = {{"held", gpu->memory}}};
      if (const auto& room = gpu->capacity)
        memory.limit = {static_cast<double>(room->count), concat(*room, " available")};
      add(std::move(memory), Topic::gpu_memory, false, 1);
    }
  }

  const accounting::Run& run_;
  const Recording& recording_;
  std::vector<const HostRecording*> hosts_;  // those with a timeline
  Panels panels_;
};

}  // namespace

Panels panels_of(const accounting::Run& run, const Recording& recording) {
  return PanelMaker(run, recording).make();
}

}  // namespace pinfold::story
