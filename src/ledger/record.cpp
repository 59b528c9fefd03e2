// The stored form of a live job. Members may be added; any other change needs a new version.
#include "ledger/record.h"

#include <algorithm>
#include <array>

#include "base/json_object.h"
#include "base/seal.h"
#include "resource/idle_gpus_json.h"

namespace pinfold {

static void to_json(Json& json, const Description& description) {
  json["labels"] = description.labels;
  json["origin"] = description.origin;
  json["waited"] = description.waited;
  json["requested"] = description.requested;
  json["suspended"] = description.suspended;
  json["suspension_is_unknown"] = description.suspension_is_unknown;
}

static void from_json(const Json& json, Description& description) {
  read_member(json, "labels", description.labels);
  read_member(json, "origin", description.origin);
  read_member(json, "waited", description.waited);
  read_member(json, "requested", description.requested);
  read_member(json, "suspended", description.suspended);
  read_member(json, "suspension_is_unknown", description.suspension_is_unknown);
}

namespace proc {

void to_json(Json& json, const Identity& process) {
  json = Json::array({process.pid, process.start_time});
}

void from_json(const Json& json, Identity& process) {
  json.at(0).get_to(process.pid);
  json.at(1).get_to(process.start_time);
}

void to_json(Json& json, const Process& process) {
  json = {{"pid", process.pid}, {"ns_pids", process.ns_pids}, {"command", process.command}};
}

void from_json(const Json& json, Process& process) {
  json.at("pid").get_to(process.pid);
  json.at("ns_pids").get_to(process.ns_pids);
  json.at("command").get_to(process.command);
}

}  // namespace proc

namespace ledger {
namespace {

constexpr Format kRecordFormat{"job", 1};
constexpr Format kProgressFormat{"progress", 1};

// In the order of Stage.
constexpr std::array<std::string_view, 5> kStages{"starting", "running", "ending", "composed",
                                                  "spooled"};

template <typename R, typename Visit>
void each_of_record(R& record, Visit visit) {
  visit("run_id", record.run_id);
  visit("boot_id", record.boot_id);
  visit("origin", record.origin);
  visit("user", record.user);
  visit("uid", record.uid);
  visit("become_user", record.become_user);
  visit("labels", record.labels);
  visit("requested", record.requested);
  visit("started_uptime", record.started_uptime);
  visit("time_limit", record.time_limit);
  visit("owner_process", record.owner.process);
  visit("owner_path", record.owner.path);
  visit("removal_kills", record.owner.removal_kills);
  visit("monitored", record.monitored);
  visit("grant", record.grant);
  visit("root", record.root);
  visit("observed", record.observed);
  visit("private", record.private_areas);
  visit("refusal", record.refusal);
  visit("footer", record.footer);
  visit("idle_gpus_warn", record.idle_gpus_warn);
  visit("idle_gpus_end", record.idle_gpus_end);
}

template <typename P, typename Visit>
void each_of_progress(P& progress, Visit visit) {
  visit("unenforced", progress.unenforced);
  visit("environment", progress.environment);
  visit("monitor", progress.monitor);
  visit("monitor_boot_id", progress.monitor_boot_id);
  visit("description", progress.description);
  visit("command", progress.command);
  visit("bindings", progress.bindings);
  visit("task_names", progress.tasks.names);
  visit("left_processes", progress.left_processes);
  visit("rogue_count", progress.rogues.count);
  visit("rogues", progress.rogues.processes);
  visit("found_count", progress.found.count);
  visit("found", progress.found.processes);
  visit("keepers", progress.supervisors);
  visit("usage", progress.usage);
  visit("need", progress.need);
  visit("supervisor_times", progress.supervisor_times);
  visit("suspended", progress.suspended);
  visit("suspended_since", progress.suspended_since);
  visit("first_cause", progress.first_cause);
  visit("among_gpus", progress.among_gpus);
  visit("degraded", progress.degraded);
  visit("moved_out", progress.moved_out);
  visit("timed_out", progress.timed_out);
  visit("killed", progress.killed);
  visit("lost", progress.lost);
  visit("ended_by_oom", progress.ended_by_oom);
  visit("oom_end_is_done", progress.oom_end_is_done);
  visit("idle_gpus", progress.idle_gpus);
  visit("report", progress.report);
  visit("unbooked", progress.unbooked);
}

// A member that holds its default is left out.
auto writer(Json& json) {
  return [&json]<typename T>(const char* key, const T& member) {
    if (!(member == T{})) json[key] = member;
  };
}

auto reader(const Json& json) {
  return [&json](const char* key, auto& member) { read_member(json, key, member); };
}

}  // namespace

void from_json(const Json& json, Record& record) {
  json.at("job").get_to(record.id.job);
  json.at("task").get_to(record.id.task);
  if (const Json* started = find_member(json, "started"))
    record.started = Timestamp(started->get<Duration>());
  each_of_record(record, reader(json));
}

void from_json(const Json& json, Progress& progress) {
  const auto* stage = std::ranges::find(kStages, json.at("stage").get<std::string>());
  if (stage == kStages.end()) throw std::invalid_argument("the stage is unknown");
  progress.stage = static_cast<Stage>(stage - kStages.begin());
  if (const Json* exit = find_member(json, "exit")) {
    read_member(*exit, "code", progress.exit.emplace().code);
    read_member(*exit, "signal", progress.exit->signal);
  }
  each_of_progress(progress, reader(json));
  size_t tasks = 0;
  read_member(json, "tasks", tasks);
  progress.tasks.unnamed = tasks - std::min(tasks, progress.tasks.names.size());
}

bool Tasks::remove(const std::string& name) {
  if (names.erase(name) > 0) return true;
  if (unnamed == 0) return false;
  --unnamed;
  return true;
}

std::string encode(const Record& record) {
  Json json = object_with_room(25);
  json["job"] = record.id.job;
  json["task"] = record.id.task;
  if (record.started) json["started"] = record.started->time_since_epoch();
  each_of_record(record, writer(json));
  return seal(kRecordFormat, dump(json));
}

std::string encode(const Progress& progress) {
  Json json = object_with_room(16);
  json["stage"] = kStages[static_cast<size_t>(progress.stage)];
  if (progress.exit) {
    json["exit"]["code"] = progress.exit->code;
    json["exit"]["signal"] = progress.exit->signal;
  }
  if (progress.tasks.size() > 0) json["tasks"] = progress.tasks.size();
  each_of_progress(progress, writer(json));
  return seal(kProgressFormat, dump(json));
}

Result<Record> decode_record(std::string_view line) {
  return decode<Record>(TRY(unseal(kRecordFormat, line)));
}

Result<Progress> decode_progress(std::string_view line) {
  return decode<Progress>(TRY(unseal(kProgressFormat, line)));
}

}  // namespace ledger
}  // namespace pinfold
