// OOM kills, a spike of memory and its steady growth.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/story/findings.h"
#include "report/story/shapes.h"

namespace pinfold::story {
namespace {

constexpr size_t kMostVictimsNamed = 3;
// Less is within the noise of a shell script.
constexpr double kLeastMemoryChange = mib(16).count;
constexpr double kLeastPartOfLimit = 0.02;
constexpr double kNearlyFull = 0.95;
constexpr double kLeastSecondsForATrend = 600;
// A trend says little about a time this many times as far away as it has lasted.
constexpr double kFurthestForecast = 20;

double least_change(const HostRecording& host) {
  const double limit = host.report->grant.memory.value_or(Bytes{}).count;
  return std::max(kLeastMemoryChange, kLeastPartOfLimit * limit);
}

std::string roughly(double time) {
  if (time < 90) return "a minute";
  if (time < 15 * 60) return fixed(time / 60, 0) + " min";
  if (time < 100 * 60) return fixed(std::round(time / 300) * 5, 0) + " min";
  return time < 48 * 3600 ? fixed(time / 3600, 0) + " h" : fixed(time / 86400, 0) + " days";
}

std::vector<Finding> oom_findings(const Recording& recording) {
  std::vector<Finding> all;
  for (const HostRecording& host : recording.hosts) {
    for (const OomVictim& victim : host.report->oom_victims) {
      const double at = host.start + seconds(victim.at);
      all.push_back(
          {Topic::memory,
           concat("out of memory", recording.on(host), " at ", recording.clock(at),
                  ": the kernel killed ", victim.name ? printable(*victim.name, 64) : "a process",
                  victim.pid ? concat(" (pid ", *victim.pid, ')') : "",
                  victim.held ? concat(", which held ", *victim.held) : ""),
           Weight::problem, at});
    }
  }
  std::ranges::stable_sort(all, {}, &Finding::at);
  all.resize(std::min(all.size(), kMostVictimsNamed));
  return all;
}

// The largest program that had its own peak during the spike, and can account for much of it.
const Program* cause_of(const Spike& spike, const HostRecording& host) {
  const double slack = spike.peak.to - spike.peak.from;
  const Program* cause = nullptr;
  for (const Program& program : host.report->programs) {
    const double at = host.start + seconds(program.peak_at);
    if (at < spike.span.from - slack || at > spike.span.to + slack) continue;
    if (program.peak_held.count < (spike.peak.value - spike.usual) / 2) continue;
    if (cause == nullptr || program.peak_held > cause->peak_held) cause = &program;
  }
  return cause;
}

std::optional<Finding> spike_finding(const Recording& recording, const HostRecording& host) {
  const std::optional<Spike> spike = find_spike(host.held, least_change(host));
  if (!spike) return std::nullopt;
  const Program* cause = cause_of(*spike, host);
  const Step& peak = spike->peak;
  const double at = cause == nullptr ? (peak.from + peak.to) / 2
                                     : std::clamp(host.start + seconds(cause->peak_at),
                                                  spike->span.from, spike->span.to);
  return Finding{
      Topic::memory,
      concat("memory spiked to ", amount(peak.value, Unit::bytes), recording.on(host), " at ",
             recording.clock(at), ", from its usual ", amount(spike->usual, Unit::bytes),
             cause == nullptr
                 ? ""
                 : concat(": ", printable(cause->name, 64), " held ", cause->peak_held)),
      Weight::worth_knowing, at};
}

struct Trend {
  const HostRecording* host = nullptr;
  double slope = 0;
  double time_left = 0;  // until the limit; infinite without one
};

std::optional<Trend> trend_of(const HostRecording& host) {
  if (time_of(host.held) < kLeastSecondsForATrend) return std::nullopt;
  Steps held = host.held;
  // The last point may be from after the kill, or after the program's end.
  if (!host.report->running) held.pop_back();
  const std::optional<double> slope = find_growth(held, least_change(host));
  if (!slope) return std::nullopt;
  const auto& limit = host.report->grant.memory;
  const double room = limit ? std::max(limit->count - held.back().value, 0.0) : HUGE_VAL;
  return Trend{&host, *slope, room / *slope};
}

Finding growth_finding(const Recording& recording, const Trend& trend) {
  const report::Report& report = *trend.host->report;
  const std::string subject = "memory" + recording.on(*trend.host);
  const std::string rate = amount(trend.slope * 3600, Unit::bytes) + " an hour";
  if (!report.running) {
    const bool ran_out = report.outcome() == Outcome::oom;
    return {Topic::memory,
            concat(subject, " grew steadily, by ", rate,
                   ran_out ? ", until it ran out" : ", so a longer run may need more"),
            ran_out ? Weight::problem : Weight::worth_knowing};
  }
  const auto& time_limit = report.requested.time_limit;
  const double ran = time_of(trend.host->held);
  const bool ends_first =
      time_limit && ran - recording.suspended + trend.time_left > seconds(*time_limit);
  if (ends_first || trend.time_left > kFurthestForecast * ran) {
    return {Topic::memory,
            concat(subject, " grows steadily, by ", rate,
                   ends_first && report.grant.memory ? ", but will last until the time limit" : ""),
            Weight::worth_knowing};
  }
  return {Topic::memory, concat(subject, " grows steadily, and will reach the limit in about ",
                                roughly(trend.time_left), " (", rate, ')')};
}

// Of the running host that came closest to its limit in its last point, which can be hours long.
std::optional<Finding> fullness_finding(const Recording& recording) {
  std::optional<Finding> finding;
  double fullest = kNearlyFull;
  for (const HostRecording& host : recording.hosts) {
    const double limit = host.report->grant.memory.value_or(Bytes{}).count;
    if (!host.report->running || host.held.empty() || limit == 0) continue;
    const double part = host.held.back().value / limit;
    if (part < fullest) continue;
    fullest = part;
    finding =
        Finding{Topic::memory, concat("memory", recording.on(host), " has reached ",
                                      amount(part * 100, Unit::percent), " of the limit since ",
                                      recording.clock(host.held.back().from))};
  }
  return finding;
}

}  // namespace

std::vector<Finding> memory_findings(const Recording& recording) {
  std::vector<Finding> all = oom_findings(recording);
  std::optional<Finding> spike;
  double highest = 0;
  std::optional<Trend> trend;
  for (const HostRecording& host : recording.hosts) {
    if (auto found = spike_finding(recording, host); found && peak_of(host.held) > highest) {
      spike = std::move(found);
      highest = peak_of(host.held);
    }
    if (host.report->running != recording.running) continue;
    const std::optional<Trend> found = trend_of(host);
    if (found && (!trend || found->time_left < trend->time_left)) trend = found;
  }
  if (spike) all.push_back(*spike);
  if (trend) all.push_back(growth_finding(recording, *trend));
  if (const auto full = fullness_finding(recording)) all.push_back(*full);
  return all;
}

}  // namespace pinfold::story
