#include "report/read/whole.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "proc/host.h"
#include "report/moments.h"
#include "report/verdict.h"

namespace pinfold::accounting {
namespace {

using report::Reason;
using report::Report;

bool leads(const Report& report) {
  return report.origin && report.origin->leads == true;
}

bool ran_out_of_memory(const Report& report) {
  return report.reason == Reason::oom || report.usage.limit_exceeded == true;
}

bool names_cause(const Report& report) {
  return report.reason != Reason::exited && report.reason != Reason::signaled;
}

// A cause weighs more than its effects on other hosts.
int weight(const Report& report) {
  switch (report.reason) {
    case Reason::oom:
      return 5;
    case Reason::timeout:
      return 4;
    case Reason::lost:
      return 3;
    case Reason::signaled:
      return 1;  // often the scheduler's, after another host has failed
    case Reason::exited:
      break;
  }
  if (!report.exit.code) return -1;
  return report.exit.succeeded() ? 0 : 2;
}

// The leader's word stands, unless it has not succeeded and another host shows why.
void decide(const Run& run, Whole& whole) {
  const Report& heaviest = *std::ranges::max_element(run, {}, weight);
  const Report& speaker = leads(*whole.leader) ? *whole.leader : heaviest;
  whole.decisive = &speaker;
  whole.reason = speaker.reason;
  // Without the leader's report, how the tasks of other hosts ended says nothing of the job.
  const bool exit_is_known = !speaker.origin || speaker.origin->leads != false;
  if (exit_is_known) whole.exit = speaker.exit;
  if (!exit_is_known && whole.reason == Reason::signaled) whole.reason = Reason::exited;
  if (names_cause(speaker) || whole.exit.succeeded()) return;

  const auto short_of_memory = std::ranges::find_if(run, ran_out_of_memory);
  if (short_of_memory != run.end() && run.size() > 1) {
    whole.decisive = &*short_of_memory;
    whole.reason = Reason::oom;
  } else if (names_cause(heaviest)) {
    whole.decisive = &heaviest;
    whole.reason = heaviest.reason;
  }
}

// A scheduler also kills tasks on other hosts when a job ends in the usual way, so only the host
// that leads can tell of a cancel.
void find_outcome(const Run& run, Whole& whole) {
  const auto find = [&run](Outcome outcome) {
    return std::ranges::find(run, outcome, &Report::outcome);
  };
  const Outcome own = leads(*whole.leader)
                          ? whole.leader->outcome()
                          : report::outcome_by_end(whole.reason, whole.exit.code > 0, false);
  whole.outcome = own;
  for (const Outcome cause : {Outcome::oom, Outcome::timeout, Outcome::lost, Outcome::cancelled}) {
    const auto host = find(cause);
    const bool leader_overrules = leads(*whole.leader) && cause != Outcome::oom &&
                                  (own == Outcome::ok || cause == Outcome::cancelled);
    if (host == run.end() || leader_overrules) continue;
    whole.outcome = cause;
    if (whole.decisive->outcome() != cause) whole.decisive = &*host;
    return;
  }
}

auto badness(const Report& report) {
  const auto& held = report.usage.peak_held;
  const auto& limit = report.grant.memory;
  const double fullness =
      held && limit > Bytes{} ? static_cast<double>(held->count) / limit->count : 0;
  return std::tuple(report.usage.oom_kills > 0U, report.reason == Reason::lost, fullness, held);
}

// Other hosts may learn of the job's end well after the one that leads. A report without a wall
// time ended at an unknown moment.
std::optional<Duration> wall_time_of(const Run& run, const Report& leader) {
  if (run.size() == 1) return run.front().wall_time;
  std::optional<Timestamp> first;
  std::optional<Timestamp> last;
  for (const Report& report : run) {
    const auto start = parse_timestamp(report.started.value_or(""));
    if (!start) continue;
    first = std::min(first.value_or(*start), *start);
    if (report.wall_time) last = std::max(last, parse_timestamp(report.ended));
  }
  if (last && leads(leader) && leader.wall_time) last = parse_timestamp(leader.ended);
  return last ? std::optional(std::max<Duration>(*last - *first, {})) : std::nullopt;
}

void count_hosts(const Run& run, Whole& whole) {
  struct Component {
    std::set<std::string_view> reported;
    size_t reports = 0;
    size_t count = 0;
    const std::vector<AllocatedHost>* hosts = nullptr;
  };
  std::map<JobId, Component> components;
  for (const Report& report : run) {
    Component& component = components[report.id];
    component.reported.insert(proc::short_name(report.node()));
    ++component.reports;
    if (!report.origin) continue;
    component.count = std::max<size_t>(component.count, report.origin->host_count.value_or(0));
    if (!report.origin->hosts.empty()) component.hosts = &report.origin->hosts;
  }
  for (const auto& [id, component] : components) {
    whole.host_count += std::max(component.count, component.reports);
    if (component.hosts == nullptr || component.count <= component.reports) continue;
    for (const AllocatedHost& host : *component.hosts) {
      if (!component.reported.contains(proc::short_name(host.name))) whole.missing.push_back(host);
    }
  }
}

}  // namespace

Whole whole_of(const Run& run) {
  const auto leader = std::ranges::find_if(run, leads);
  Whole whole{.leader = leader == run.end() ? &run.front() : &*leader,
              .worst = &*std::ranges::max_element(run, {}, badness)};
  whole.wall_time = wall_time_of(run, *whole.leader);
  decide(run, whole);
  find_outcome(run, whole);
  whole.suspended =
      std::ranges::max_element(run, {}, &Report::suspended)->suspended.value_or(Duration{});
  count_hosts(run, whole);
  return whole;
}

bool is_unused(const Report& report) {
  if (report.unused) return true;
  // The scheduler's own processes use a little, and a login that it has adopted has no command.
  const auto used = report.cpu_time();
  return !report.command && used && report.wall_time &&
         *used < std::max<Duration>(std::chrono::seconds(2), *report.wall_time / 1000);
}

}  // namespace pinfold::accounting
