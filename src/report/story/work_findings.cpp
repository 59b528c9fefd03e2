// Times without work, waiting, and hosts or GPUs that do less than the others.
#include <algorithm>

#include "report/story/balance.h"
#include "report/story/findings.h"
#include "report/story/shapes.h"
#include "terminal/figures.h"

namespace pinfold::story {
namespace {

constexpr double kIdleCpus = 0.05;
constexpr double kIdleGpuPercent = 2;
constexpr double kIdleBytesPerSecond = kib(256).count;
constexpr double kIdleStallPercent = 10;
constexpr double kLeastIdleSeconds = 300;
// Of the run. Only a running job that is idle now is told of less.
constexpr double kLeastIdlePart = 0.2;
// A report so far ends at its last sample, and those of several hosts at different moments.
constexpr double kOldestFigureSeconds = 120;

constexpr double kNotableStallPercent = 25;
constexpr double kLeastStalledPart = 0.1;
// A shorter run, or a shorter wait, is mostly start-up.
constexpr double kLeastNotableSeconds = 60;

constexpr double kFewCpusPart = 0.3;
constexpr double kLeastLoadToCompare = 0.3;
constexpr double kLaggingPart = 0.5;
constexpr size_t kMostLaggardsNamed = 4;

std::string listed(std::vector<std::string> names) {
  if (names.size() > kMostLaggardsNamed) {
    const size_t rest = names.size() - kMostLaggardsNamed + 1;
    names.resize(kMostLaggardsNamed);
    names.back() = concat(rest, " more");
  }
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : concat(join(names, ", "), " and ", last);
}

// A job that feeds a GPU or waits for a disk is at work, however little CPU time it uses.
std::vector<Span> idle_times(const HostRecording& host) {
  std::vector<Span> idle = times_below(host.cpus, kIdleCpus);
  for (const Steps* rate : {&host.read, &host.written})
    idle = without(idle, times_at_least(*rate, kIdleBytesPerSecond));
  for (const Steps* stall : {&host.cpu_stall, &host.memory_stall, &host.io_stall})
    idle = without(idle, times_at_least(*stall, kIdleStallPercent));
  for (const GpuRecording& gpu : host.gpus)
    idle = without(idle, times_at_least(gpu.busy, kIdleGpuPercent));
  return idle;
}

class WorkFinder {
 public:
  WorkFinder(const accounting::Run& run, const Recording& recording)
      : run_(run), recording_(recording) {}

  std::vector<Finding> find() && {
    idle_job();
    idle_hosts();
    idle_gpus();
    few_cpus();
    waiting(&HostRecording::io_stall, "I/O");
    waiting(&HostRecording::memory_stall, "memory");
    waiting(&HostRecording::cpu_stall, "a CPU");
    // The components of a heterogeneous job are meant to differ.
    const auto is_alike = [this](const report::Report& host) { return host.id == run_.front().id; };
    if (std::ranges::all_of(run_, is_alike)) {
      lagging(host_loads(run_), Topic::cpus, "the busiest host");
      lagging(gpu_loads(run_), Topic::gpus, "the busiest GPU");
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_last(const Span& span) const {
    return span.to >= recording_.length - std::max(kOldestFigureSeconds, recording_.length / 100);
  }

  // The suspended time may all have been within the span.
  [[nodiscard]] bool is_long(const Span& span, bool goes_on) const {
    const double least = goes_on ? 0 : kLeastIdlePart * (recording_.length - recording_.suspended);
    return span.length() - recording_.suspended >= std::max(kLeastIdleSeconds, least);
  }

  // The idle time at the end of `steps`, if the whole job's does not explain it.
  [[nodiscard]] std::optional<double> idle_since(const std::vector<Span>& idle, const Steps& steps,
                                                 bool running) const {
    if (idle.empty() || idle.back().to < steps.back().to || !is_last(idle.back()))
      return std::nullopt;
    const Span own{idle.back().from, job_idle_since_.value_or(idle.back().to)};
    return is_long(own, running && !job_idle_since_) ? std::optional(own.from) : std::nullopt;
  }

  void idle_job() {
    if (!recording_.has_all_hosts) return;
    std::vector<Span> idle{{0, recording_.length}};
    bool is_measured = false;
    bool goes_on = true;
    for (const HostRecording& host : recording_.hosts) {
      if (host.report->unused) continue;
      if (host.cpus.empty()) return;
      is_measured = true;
      // What a host did is not known for a gap, or after its timeline has stopped.
      const auto& wall = host.report->wall_time;
      double end = wall ? host.start + seconds(*wall) : recording_.length;
      if (end < host.cpus.back().to + kOldestFigureSeconds) end = host.cpus.back().to;
      const std::vector<Span> busy = without({{host.start, end}}, idle_times(host));
      idle = without(idle, busy);
      if (host.report->running && !busy.empty() && busy.back().to >= end) goes_on = false;
    }
    if (!is_measured || idle.empty()) return;
    const Span& last = idle.back();
    if (goes_on && last.to >= recording_.length && is_long(last, recording_.running)) {
      job_idle_since_ = last.from;
      return tell_idle(last, "idle since " + recording_.clock(last.from),
                       last.from < 1        ? "all of its "
                       : recording_.running ? ""
                                            : "its last ");
    }
    const Span longest = std::ranges::max(idle, {}, &Span::length);
    if (!is_long(longest, false)) return;
    tell_idle(
        longest,
        concat("idle from ", recording_.clock(longest.from), " to ", recording_.clock(longest.to)),
        "");
  }

  void tell_idle(const Span& span, const std::string& when, std::string_view which) {
    found_.push_back(
        {Topic::cpus,
         concat(when, ": almost no work for ", which, amount(span.length(), Unit::seconds),
                recording_.suspended > 0 ? ", which may include suspended time" : ""),
         Weight::problem, span.from});
  }

  void tell_idle_parts(const std::vector<std::string>& names, double since, Topic topic,
                       std::string_view rest) {
    if (names.empty()) return;
    found_.push_back({topic, concat(listed(names), " idle since ", recording_.clock(since), rest),
                      Weight::problem, since});
    if (topic == Topic::gpus) found_.back().gpus = names;
    told_.insert(told_.end(), names.begin(), names.end());
  }

  void idle_hosts() {
    std::vector<std::string> names;
    double latest = 0;
    for (const HostRecording& host : recording_.hosts) {
      if (host.report->running != recording_.running) continue;
      const auto since = idle_since(idle_times(host), host.cpus, recording_.running);
      if (!since) continue;
      names.push_back(host.name);
      latest = std::max(latest, *since);
    }
    const auto works = [&](const HostRecording& host) {
      const Steps later = between(host.cpus, latest, recording_.length);
      return std::ranges::count(names, host.name) == 0 && mean_of(later) >= kIdleCpus;
    };
    if (std::ranges::any_of(recording_.hosts, works)) {
      tell_idle_parts(
          names, latest, Topic::cpus,
          recording_.running ? ", while other hosts work" : ", while other hosts worked");
    } else if (!recording_.has_all_hosts) {
      tell_idle_parts(names, latest, Topic::cpus, "");
    }
  }

  void idle_gpus() {
    std::vector<std::string> names;
    double latest = 0;
    for (const HostRecording& host : recording_.hosts) {
      if (host.report->running != recording_.running) continue;
      for (const GpuRecording& gpu : host.gpus) {
        const auto since =
            idle_since(times_below(gpu.busy, kIdleGpuPercent), gpu.busy, recording_.running);
        if (!since) continue;
        names.push_back(gpu.name);
        latest = std::max(latest, *since);
      }
    }
    tell_idle_parts(names, latest, Topic::gpus, "");
  }

  // The advice tells an ended job of this. CPUs often come with GPUs, whether they are needed or
  // not.
  void few_cpus() {
    if (!recording_.running || !found_.empty() || !recording_.has_all_hosts) return;
    double busy = 0;
    size_t had = 0;
    for (const HostRecording& host : recording_.hosts) {
      if (time_of(host.cpus) - recording_.suspended < 2 * kLeastIdleSeconds || !host.gpus.empty())
        return;
      busy += peak_of(host.cpus);
      had += host.report->cpus_asked_for().value_or(0);
    }
    if (had < 2 || busy > kFewCpusPart * had) return;
    found_.push_back(
        {Topic::cpus,
         concat("has kept at most ", fixed(busy, 1), " of its ", had, " CPUs busy so far"),
         Weight::worth_knowing});
  }

  // Of the host that waited longest.
  void waiting(Steps HostRecording::*stall, std::string_view what) {
    const HostRecording* worst = nullptr;
    Steps high;
    for (const HostRecording& host : recording_.hosts) {
      Steps own = host.*stall;
      std::erase_if(own, [](const Step& step) { return step.value < kNotableStallPercent; });
      if (time_of(own) <= time_of(high)) continue;
      high = std::move(own);
      worst = &host;
    }
    const double time = time_of(high);
    const double least = std::max(kLeastNotableSeconds, kLeastStalledPart * recording_.length);
    if (worst == nullptr || time < least) return;
    const Span span{high.front().from, high.back().to};
    const bool is_one_stretch = time >= 0.8 * span.length();
    const bool goes_on =
        is_one_stretch && worst->report->running && span.to >= (worst->*stall).back().to;
    const std::string from = recording_.clock(span.from);
    const std::string when =
        goes_on ? "since " + from
        : is_one_stretch
            ? concat("from ", from, " to ", recording_.clock(span.to))
            : concat("during ", amount(time, Unit::seconds), " in all, first at ", from);
    const Steps meant = is_one_stretch ? between(worst->*stall, span.from, span.to) : high;
    found_.push_back(
        {Topic::stalls,
         concat(goes_on ? "has waited for " : "waited for ", what, recording_.on(*worst), ' ',
                amount(mean_of(meant).value_or(0), Unit::percent), " of the time ", when),
         Weight::problem, span.from});
  }

  void lagging(const std::vector<Load>& loads, Topic topic, std::string_view best) {
    if (recording_.length - recording_.suspended < kLeastNotableSeconds) return;
    if (loads.empty() || loads.back().busy < kLeastLoadToCompare) return;
    std::vector<std::string> names;
    double most = 0;
    for (const Load& load : loads) {
      if (load.busy >= kLaggingPart * loads.back().busy) break;
      if (std::ranges::count(told_, load.name) > 0) continue;
      names.push_back(load.name);
      most = load.busy;
    }
    if (names.empty()) return;
    found_.push_back({topic, concat("uneven work: ", listed(names),
                                    names.size() > 1 ? " were at most " : " was ", percent(most),
                                    " busy, and ", best, ' ', percent(loads.back().busy))});
  }

  const accounting::Run& run_;
  const Recording& recording_;
  std::optional<double> job_idle_since_;
  std::vector<std::string> told_;  // the hosts and GPUs that a finding calls idle
  std::vector<Finding> found_;
};

}  // namespace

std::vector<Finding> work_findings(const accounting::Run& run, const Recording& recording) {
  return WorkFinder(run, recording).find();
}

}  // namespace pinfold::story
