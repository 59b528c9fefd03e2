#include "report/story/overview.h"

#include <algorithm>
#include <map>
#include <set>

#include "report/read/advice.h"
#include "report/read/whole.h"
#include "report/story/balance.h"
#include "report/story/host_overview.h"
#include "report/story/recording.h"
#include "terminal/figures.h"

namespace pinfold::story {
namespace {

using accounting::Run;
using accounting::sum_over;
using accounting::Whole;
using report::Report;

constexpr size_t kLongestCommand = 1024;
constexpr size_t kMostHostsShown = 8;
constexpr size_t kMostProgramsByCpu = 8;
constexpr size_t kMostProgramsByMemory = 3;

Headline headline_of_run(const Whole& whole, bool running) {
  Report job = *whole.decisive;
  job.running = running;
  job.reason = whole.reason;
  job.exit = whole.exit;
  job.first_cause = whole.outcome;
  job.wall_time = whole.wall_time;
  const bool names_host = whole.host_count > 1 && job.reason == report::Reason::oom;
  return headline_of(job, names_host ? " on " + shown_text(job.node(), 64) : "");
}

Facts facts_of(const Run& run, const Whole& whole, bool running) {
  const Report& first = *whole.leader;
  Facts facts{{"User", shown_text(first.user.value_or(""))}};
  // Slurm gives each task of an array a job number of its own, which its user seldom sees.
  if (first.origin && first.origin->id.find('_') != std::string::npos)
    facts.emplace_back("Task", printable(first.origin->id, 64));
  std::vector<std::string> labels;
  for (const auto& [key, value] : first.labels)
    labels.push_back(concat(printable(key, 60), '=', printable(value)));
  if (!labels.empty()) facts.emplace_back("Labels", join(labels, "  "));
  if (first.command) facts.emplace_back("Command", printable(*first.command, kLongestCommand));
  // The end of a host that went down is only when it came back.
  const Report& last = *std::ranges::max_element(run, {}, [](const Report& report) {
    return std::pair<bool, const std::string&>(!report.host_went_down, report.ended);
  });
  facts.emplace_back(running ? "Started" : "Ran",
                     concat(shown_text(run.front().started.value_or("")),
                            running ? "" : " to " + shown_text(last.ended)));
  if (whole.suspended > Duration{})
    facts.back().second += ", and was suspended for " + format_duration(whole.suspended);
  if (running) facts.emplace_back("As of", shown_text(last.ended));
  return facts;
}

// The reports so far of several hosts differ in age, so each of these counts with its own mean.
std::optional<double> busy_on_all(const Run& run, const Whole& whole) {
  double sum = 0;
  for (const Report& host : run) {
    const auto busy =
        busy_cpus(host.cpu_time(), host.running ? host.wall_time : whole.wall_time, whole);
    if (!busy) return std::nullopt;
    sum += *busy;
  }
  return sum;
}

// A sum that lacks one host's part is unknown.
std::vector<Gauge> gauges_of_all(const Run& run, const Whole& whole, size_t cpus,
                                 std::optional<double> busy) {
  if (whole.host_count > run.size()) {
    const std::string words =
        concat("not known: ", run.size(), " of ", whole.host_count, " hosts reported");
    return {{"CPU", {}, words}, {"Memory", {}, words}};
  }
  const auto held = sum_over(run, [](const Report& report) { return report.usage.peak_held; });
  const auto limit = sum_over(run, [](const Report& report) { return report.grant.memory; });
  return {{"CPU", ratio(busy, cpus), concat(shown(busy, 1), " of ", counted(cpus, "CPU"), " busy")},
          {"Memory", ratio(held, limit), held_text(held, limit)}};
}

Facts balance_of(const Run& run) {
  Facts facts;
  if (const auto loads = host_loads(run); loads.size() > 1)
    facts.emplace_back(counted(loads.size(), "host"), range_of(loads));
  if (const auto loads = gpu_loads(run); loads.size() > 1)
    facts.emplace_back(counted(loads.size(), "GPU"), range_of(loads));
  return facts;
}

// The places in the run of the hosts that the page shows one by one.
std::set<size_t> hosts_to_show(const Run& run, const Whole& whole) {
  std::set<size_t> chosen;
  if (run.size() <= kMostHostsShown) {
    for (size_t i = 0; i < run.size(); ++i) chosen.insert(i);
    return chosen;
  }
  for (const Report* host : {whole.leader, whole.decisive, whole.worst})
    chosen.insert(host - run.data());
  for (const auto& loads : {host_loads(run), gpu_loads(run)}) {
    if (!loads.empty()) chosen.insert(loads.front().host);
  }
  for (size_t i = 0; i < run.size() && chosen.size() < kMostHostsShown; ++i) {
    const Report& host = run[i];
    const bool ended_otherwise =
        !host.running && host.outcome() != Outcome::ok && host.outcome() != whole.outcome;
    if (ended_otherwise || host.usage.oom_kills > 0U || host.rogues.stuck_count > 0)
      chosen.insert(i);
  }
  return chosen;
}

Facts other_hosts(const Run& run, const Whole& whole, size_t shown_count) {
  Facts facts;
  if (shown_count < run.size()) {
    facts.emplace_back(counted(run.size() - shown_count, "host"),
                       "not shown; add --host NAME to see one");
  }
  const size_t named = std::min(whole.missing.size(), kMostHostsShown);
  for (size_t i = 0; i < named; ++i) {
    const AllocatedHost& host = whole.missing[i];
    facts.emplace_back(
        shown_text(host.name, 64),
        concat("no report",
               host.cpus ? "; the job had " + counted(*host.cpus, "CPU") + " there" : ""));
  }
  if (whole.host_count > run.size() + named)
    facts.emplace_back(counted(whole.host_count - run.size() - named, "host"), "no report");
  return facts;
}

std::vector<ProgramUse> programs_of(const Recording& recording) {
  std::map<std::string, ProgramUse> by_name;
  double job_seconds = 0;
  for (const HostRecording& host : recording.hosts) {
    double own_seconds = 0;
    for (const Program& program : host.report->programs) {
      ProgramUse& use = by_name[program.name];
      use.name = shown_text(program.name, 32);
      if (use.count == 0 || program.peak_held > use.peak_held) {
        use.peak_held = program.peak_held;
        use.peak_at = host.start + seconds(program.peak_at);
      }
      use.count += program.count;
      use.cpu_seconds += seconds(program.cpu_time);
      own_seconds += seconds(program.cpu_time);
    }
    job_seconds += std::max(own_seconds, seconds(host.report->cpu_time().value_or(Duration{})));
  }
  std::vector<ProgramUse> all;
  for (auto& [name, use] : by_name) {
    use.part_of_cpu = ratio(use.cpu_seconds, job_seconds);
    all.push_back(std::move(use));
  }
  std::ranges::stable_sort(all, std::greater(), &ProgramUse::cpu_seconds);
  if (all.size() > kMostProgramsByCpu + kMostProgramsByMemory) {
    std::ranges::stable_sort(all.begin() + kMostProgramsByCpu, all.end(), std::greater(),
                             &ProgramUse::peak_held);
    all.resize(kMostProgramsByCpu + kMostProgramsByMemory);
  }
  return all;
}

}  // namespace

Overview overview_of(const Run& run, const Recording& recording) {
  Whole whole = accounting::whole_of(run);
  // The host that leads may have ended before the others.
  if (recording.running && run.size() > 1) {
    whole.wall_time = std::chrono::round<Duration>(
        std::chrono::duration<double>(std::min(recording.length, seconds(Duration::max()) / 2)));
  }
  Overview page{.headline = headline_of_run(whole, recording.running),
                .wall_time = whole.wall_time,
                .busy_cpus = busy_on_all(run, whole),
                .facts = facts_of(run, whole, recording.running),
                .host_count = whole.host_count,
                .balance = balance_of(run),
                .programs = programs_of(recording)};
  for (const Report& host : run) page.cpus += accounting::cpus_had(host);
  if (whole.host_count > 1) page.together = gauges_of_all(run, whole, page.cpus, page.busy_cpus);
  for (const size_t i : hosts_to_show(run, whole))
    page.hosts.push_back(host_overview(run[i], whole));
  page.other_hosts = other_hosts(run, whole, page.hosts.size());
  if (!recording.running) page.advice = accounting::advise(run);
  return page;
}

std::vector<std::string> titles_of(const std::vector<Run>& runs) {
  std::vector<std::string> titles;
  const std::vector<accounting::RunNumber> numbers = accounting::number_runs(runs);
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto [number, count] = numbers[i];
    titles.push_back(concat("Job ", accounting::whole_id(runs[i].front()),
                            count > 1 ? concat(", run ", number, " of ", count) : ""));
  }
  return titles;
}

}  // namespace pinfold::story
