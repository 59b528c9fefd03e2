#include "report/read/series.h"

#include <simdjson.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "report/moments.h"
#include "report/read/sizing.h"

namespace pinfold::accounting {
namespace {

using report::Report;

std::string label_of(const Report& report, const char* name) {
  const auto found = report.labels.find(name);
  return found == report.labels.end() ? "" : found->second;
}

// A Slurm node that was told little has the job's number for an id, so any host's "12_3" wins.
std::string shown_id_of(const Evidence& run) {
  for (const Report& host : run.run()) {
    if (host.origin && host.origin->id.find('_') != std::string::npos) return host.origin->id;
    if (std::string task = label_of(host, "array_task"); !task.empty()) return task;
  }
  const Report& leader = *run.whole().leader;
  if (!leader.origin) return to_string(leader.id);
  if (const auto whole = whole_job_of(leader.origin->id)) return concat(*whole);
  return leader.origin->id;
}

std::optional<double> mean_gpu_percent(const Run& run) {
  double sum = 0;
  size_t count = 0;
  for (const Report& host : run) {
    for (const device::Usage& gpu : host.devices) {
      const auto used =
          gpu.share_utilization ? gpu.share_utilization : gpu.figures.mean_utilization;
      if (!gpu.granted || !used) continue;
      sum += *used;
      ++count;
    }
  }
  return count == 0 ? std::nullopt : std::optional(sum / static_cast<double>(count));
}

Member member_of(const Evidence& run) {
  const Whole& whole = run.whole();
  const Report& leader = *whole.leader;
  Member member{.id = shown_id_of(run),
                .host = whole.decisive->node(),
                .number = whole_id(leader),
                .attempt = leader.origin ? leader.origin->attempt : std::nullopt,
                .ended = parse_timestamp(leader.ended).value_or(Timestamp{}),
                .outcome = whole.outcome,
                .exit = whole.exit,
                .running = std::ranges::any_of(run.run(), &Report::running),
                .is_local = is_local(leader),
                .lacks_host = whole.host_count > run.run().size(),
                .gpu_percent = mean_gpu_percent(run.run())};
  member.started = parse_timestamp(leader.started.value_or("")).value_or(member.ended);
  if (whole.wall_time) member.wall_seconds = seconds(*whole.wall_time);
  if (const auto& limit = leader.requested.time_limit) member.time_limit_seconds = seconds(*limit);
  if (const auto needed = memory_needed(run.highest(memory_needed)))
    member.needed_bytes = needed->count;
  if (run.largest_request() > Bytes{}) member.memory_bytes = run.largest_request().count;
  const Report& busiest = run.highest([](const Report& host) { return host.cpu_time(); });
  const auto used = busiest.cpu_time();
  const auto running = whole.running(busiest.wall_time).value_or(Duration{});
  if (used && running > Duration{}) member.busy_cpus = seconds(*used) / seconds(running);
  member.cpus = busiest.cpus_asked_for();
  return member;
}

// 12_9 comes before 12_10, whatever numbers Slurm gave to their jobs.
auto order_of(const Member& member) {
  const std::string_view id = member.id;
  const size_t sign = id.find('_');
  const auto array = parse_integer<uint64_t>(id.substr(0, sign));
  const auto index = parse_integer<uint64_t>(id.substr(sign + 1));
  const bool is_task = sign != std::string_view::npos && array && index;
  return std::tuple(is_task ? JobId{*array, *index} : member.number, id, member.started,
                    member.attempt);
}

// A job makes each attempt once, so a repeated attempt shows that the scheduler has reused the id.
bool is_later_run(const Member& earlier, const Member& later) {
  return earlier.id == later.id && earlier.number == later.number && !later.is_local &&
         !(earlier.attempt && later.attempt && *later.attempt <= *earlier.attempt);
}

void keep_last_runs(std::deque<Member>& members) {
  std::ranges::sort(members, {}, order_of);
  size_t kept = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    if (kept > 0 && is_later_run(members[kept - 1], members[i]))
      members[i].runs += members[--kept].runs;
    std::swap(members[kept++], members[i]);
  }
  members.resize(kept);
}

// Each component of a heterogeneous job counts only its own hosts.
bool has_all_hosts(const std::vector<Report>& reports) {
  return std::ranges::any_of(reports, [&](const Report& report) {
    return report.origin && report.origin->host_count == reports.size() &&
           !whole_job_of(report.origin->id);
  });
}

}  // namespace

Result<Report> decode_briefly(const Entry& entry) {
  simdjson::dom::parser parser;
  simdjson::dom::object whole;
  if (parser.parse(entry.line.data(), entry.line.size()).get(whole) != simdjson::SUCCESS)
    return Error{"it is not JSON"};
  std::string brief;
  for (const simdjson::dom::key_value_pair member : whole) {
    if (member.key == "timeline" || member.key == "programs") continue;
    brief.append(brief.empty() ? "{" : ",").append(simdjson::minify(member));
  }
  return report::decode(brief + '}');
}

void SeriesBuilder::add(Report report) {
  // A pid that equals an array's number is not one of its tasks.
  if (array_ && is_local(report)) return;
  report.timeline.reset();
  report.programs = {};
  const JobId id = whole_id(report);
  std::vector<Report>& reports = waiting_[id];
  reports.push_back(std::move(report));
  if (!has_all_hosts(reports)) return;
  std::vector<Run> runs = join_runs(std::exchange(reports, {}));
  for (Run& run : runs) {
    if (has_all_hosts(run)) {
      add_run(run);
    } else {
      std::ranges::move(run, std::back_inserter(reports));
    }
  }
  if (reports.empty()) waiting_.erase(id);
}

SeriesBuilder::Draft& SeriesBuilder::draft_for(const Report& leader) {
  const std::string name = label_of(leader, "name");
  const std::string user = leader.user.value_or("");
  const std::string cluster = leader.origin ? leader.origin->cluster.value_or("") : "";
  std::deque<Draft>& drafts = drafts_[{array_ ? "" : name, user}];
  const auto found = std::ranges::find_if(drafts, [&](const Draft& draft) {
    return draft.series.cluster == cluster || draft.series.cluster.empty() || cluster.empty();
  });
  Draft& draft = found == drafts.end() ? drafts.emplace_back() : *found;
  Series& series = draft.series;
  series.is_array = array_.has_value();
  series.number = array_.value_or("");
  series.user = user;
  if (series.name.empty()) series.name = name;
  if (series.cluster.empty()) series.cluster = cluster;
  return draft;
}

void SeriesBuilder::add_run(const Run& run) {
  const Evidence evidence(run);
  Draft& draft = draft_for(*evidence.whole().leader);
  if (draft.series.members.emplace_back(member_of(evidence)).running) {
    draft.adviser.add_running(evidence);
  } else {
    draft.adviser.add_ended(evidence);
  }
}

std::vector<Series> SeriesBuilder::finish() && {
  while (!waiting_.empty()) {
    for (const Run& run : join_runs(std::move(waiting_.extract(waiting_.begin()).mapped())))
      add_run(run);
  }
  std::vector<Series> all;
  for (auto& [key, drafts] : drafts_) {
    for (auto& [series, adviser] : drafts) {
      keep_last_runs(series.members);
      series.advice = adviser.advise(series.noun());
      all.push_back(std::move(series));
    }
  }
  return all;
}

}  // namespace pinfold::accounting
