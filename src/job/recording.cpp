#include "job/recording.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/json.h"
#include "base/sealed_file.h"
#include "job/device_files.h"
#include "proc/oom_log.h"
#include "sample/programs.h"

namespace pinfold::job {
namespace {

constexpr Format kRecording{"recording", 1};
constexpr size_t kMostVictims = 3;
constexpr size_t kProgramsInAReport = 6;
constexpr size_t kLongestVictimName = 32;
// The part by which memory can rise unsaved.
constexpr uint64_t kHeldPerSlack = 32;
constexpr size_t kMostAddedLines = 32;

Result<Recording> load_recording(const Job& job) {
  const std::string text =
      TRY(read_file(concat(job.host->store().live_path(job.record().id), '/', kRecording.kind)));
  std::string_view rest = text;
  const auto take_line = [&rest]() -> Result<Recording> {
    const std::string_view line = TRY(unseal(kRecording, rest));
    rest.remove_prefix(rest.find('\n') + 1);
    return decode<Recording>(line);
  };
  Recording recording = TRY(take_line());
  // A line that is cut short, by a crash or because it is being written, loses that save alone.
  while (auto later = take_line()) {
    later->tracks =
        sample::with_earlier(std::move(later->tracks), std::exchange(later->points_left_out, 0),
                             std::move(recording.tracks));
    recording = std::move(*later);
  }
  return recording;
}

Recording saved_recording(const Job& job) {
  auto saved = load_recording(job);
  if (saved && saved->run_id == job.record().run_id) return std::move(*saved);
  if (!saved && saved.error().code != ENOENT) job.log_failure(saved, "its timeline is lost");
  return {job.record().run_id, {.interval = job.host->config().sample_interval}};
}

// The last `count` kills in the kernel's log that were this job's. Earlier ones may be those of an
// earlier run with the same id.
std::vector<proc::OomKill> logged_kills(const Job& job, const sample::Members& members,
                                        uint64_t count) {
  const cgroup::Group* memory = job.tree.with("memory");
  if (memory == nullptr) return {};
  const std::string home =
      concat(memory->hierarchy.cgroup, '/', base_name(memory->directory.path()));
  std::vector<proc::OomKill> kills = proc::read_oom_log();
  std::erase_if(kills, [&](const proc::OomKill& kill) {
    return !kill.was_in(home, members.contains(kill.pid));
  });
  kills.erase(kills.begin(), kills.end() - static_cast<ptrdiff_t>(std::min(kills.size(), count)));
  return kills;
}

void add_victims(const Job& job, const sample::Members& members, uint64_t kills, Duration age,
                 std::vector<OomVictim>& victims) {
  const size_t wanted = std::min<uint64_t>(kills, kMostVictims);
  if (victims.size() >= wanted) return;
  for (const proc::OomKill& kill : logged_kills(job, members, kills)) {
    if (std::ranges::count(victims, kill.pid, &OomVictim::pid) > 0) continue;
    victims.push_back({age, printable(kill.name, kLongestVictimName), kill.pid, kill.held});
  }
  victims.resize(wanted, {age});
}

// The time since the last save, of which the kernel's totals tell.
void add_last_sample(const Job& job, const Usage& usage, Duration age, Recording& recording) {
  sample::Tracks& tracks = recording.tracks;
  sample::Sample last{.time = uptime(), .totals = usage};
  if (job.progress().lost) {
    // Nobody has watched the job since its owner died.
    tracks.last_held.reset();
  } else {
    add_gpu_loads(job, last);
  }
  if (usage.peak_held) tracks = sample::with_unsaved_peak(std::move(tracks), *usage.peak_held, age);
  tracks = sample::with_sample(std::move(tracks), last, age);
}

}  // namespace

void to_json(Json& json, const Recording& recording) {
  json["run_id"] = recording.run_id;
  json["programs"] = recording.programs;
  json["victims"] = recording.victims;
  json["points_left_out"] = recording.points_left_out;
  // The largest comes last, since an object copies its members when it grows.
  json["tracks"] = recording.tracks;
}

void from_json(const Json& json, Recording& recording) {
  json.at("run_id").get_to(recording.run_id);
  json.at("tracks").get_to(recording.tracks);
  read_member(json, "programs", recording.programs);
  read_member(json, "victims", recording.victims);
  read_member(json, "points_left_out", recording.points_left_out);
  if (recording.points_left_out > sample::kMostPoints) {
    throw std::invalid_argument("it has too many points");
  }
}

// A monitor that follows a killed one goes on from what that one saved.
void Recorder::begin(sample::Members& members) {
  recording_ = saved_recording(job_);
  recording_.tracks.last_held.reset();
  if (!recording_.programs.empty()) programs_.take_as_counted(members);
}

Status Recorder::add(sample::Sample sample, bool has_run, sample::Members& members) {
  if (!job_.record().started_uptime) return {};
  if (recording_.run_id.empty()) begin(members);
  const Duration age = sample.time - *job_.record().started_uptime;
  recording_.tracks = sample::with_sample(std::move(recording_.tracks), sample, age);
  if (has_run) {
    programs_.look(job_, members, sample);
    recording_.programs = sample::with_programs(std::move(recording_.programs), sample, age);
    add_victims(job_, members, sample.totals.oom_kills.value_or(0), age, recording_.victims);
  }
  has_news_ = has_news_ || has_run || !sample.gpus.empty();
  is_save_due_ = is_save_due_ || (has_news_ && is_worth_saving(sample));
  if (!is_save_due_) return {};

  TRY(save());
  const sample::Tracks& tracks = recording_.tracks;
  saved_ = {tracks.interval, tracks.settled_points(),   age,
            tracks.points(), recording_.victims.size(), tracks.last_held.value_or(Bytes{})};
  has_news_ = is_save_due_ = false;
  return {};
}

bool Recorder::can_add_a_line() const {
  const sample::Tracks& tracks = recording_.tracks;
  if (!file_ || tracks.interval != saved_.interval || added_lines_ >= kMostAddedLines) return false;
  // An earlier release reads only the first line, which therefore must not fall far behind.
  return recording_.victims.size() == saved_.victims &&
         tracks.until - first_line_until_ <
             std::min<Duration>(first_line_until_, sample::kLongestUnsaved);
}

Status Recorder::save() {
  if (can_add_a_line()) {
    Recording tail = recording_;
    tail.points_left_out = saved_.settled_points;
    tail.tracks = sample::tail_of(std::move(tail.tracks), tail.points_left_out);
    ++added_lines_;
    if (write_all(file_.get(), seal(kRecording, dump(tail)), kRecording.kind)) return {};
  }
  file_.close();
  // Without the lock, the directory could be made again after the job's release.
  const Lock lock = TRY(job_.lock_running(ledger::Journal::Wait::no));
  const Directory live = TRY(job_.host->store().live(job_.record().id));
  TRY(save_sealed(live, kRecording, recording_));
  file_ = TRY(live.open_file(std::string(kRecording.kind), O_WRONLY | O_APPEND));
  added_lines_ = 0;
  first_line_until_ = recording_.tracks.until;
  return {};
}

bool Recorder::is_worth_saving(const sample::Sample& sample) const {
  const sample::Tracks& tracks = recording_.tracks;
  return tracks.points() == 1 || tracks.points() != saved_.points ||
         tracks.until - saved_.until >= sample::kLongestUnsaved ||
         recording_.victims.size() > saved_.victims ||
         sample.gauges.held > saved_.held + Bytes{saved_.held.count / kHeldPerSlack};
}

void add_recording(const Job& job, report::Report& report) {
  Recording recording = saved_recording(job);
  const Duration waited = job.description().waited;
  if (report.wall_time) {
    const Duration age = *report.wall_time - waited;
    add_last_sample(job, report.usage, age, recording);
    add_victims(job, {}, report.usage.oom_kills.value_or(0), age, recording.victims);
  }
  if (recording.tracks.points() > 0) {
    report.timeline = sample::timeline_of(recording.tracks);
    report.timeline->start = waited;
  }
  report.programs = sample::leading_programs(std::move(recording.programs), kProgramsInAReport);
  for (Program& program : report.programs) program.peak_at += waited;
  report.oom_victims = std::move(recording.victims);
  for (OomVictim& victim : report.oom_victims) victim.at += waited;
}

}  // namespace pinfold::job
