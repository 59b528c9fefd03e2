#include "report/report.h"

#include <algorithm>

#include "base/json_object.h"
#include "report/reason_names.h"
#include "report/verdict.h"
#include "resource/idle_gpus_json.h"

namespace pinfold::report {
namespace {

enum class Detail : bool { name, state };

Json write_processes(const std::vector<proc::Process>& processes, Detail detail) {
  Json list = Json::array();
  for (const proc::Process& process : processes) {
    Json& entry = list.emplace_back();
    entry["pid"] = process.pid;
    entry["ns_pids"] = process.ns_pids;
    entry["command"] = process.command;
    if (detail == Detail::name) continue;
    entry["state"] = std::string(1, process.state);
    entry["wchan"] = process.wchan;
  }
  return list;
}

std::vector<proc::Process> read_processes(const Json& rogues, const char* key) {
  std::vector<proc::Process> processes;
  const Json* list = find_member(rogues, key);
  if (list == nullptr) return processes;
  for (const Json& entry : *list) {
    proc::Process& process = processes.emplace_back();
    read_member(entry, "pid", process.pid);
    read_member(entry, "ns_pids", process.ns_pids);
    read_member(entry, "command", process.command);
    read_member(entry, "wchan", process.wchan);
    std::string state = "?";
    read_member(entry, "state", state);
    process.state = state[0];
  }
  return processes;
}

void read_exit(const Json& exit, Report& report) {
  read_member(exit, "code", report.exit.code);
  read_member(exit, "signal", report.exit.signal);
  const auto* reason = std::ranges::find(kReasons, exit.at("reason").get<std::string>());
  if (reason == kReasons.end()) throw std::invalid_argument("exit.reason is unknown");
  report.reason = static_cast<Reason>(reason - kReasons.begin());
}

}  // namespace

std::string to_string(Reason reason) {
  return std::string(kReasons[static_cast<size_t>(reason)]);
}

Outcome Report::outcome() const {
  return first_cause.value_or(outcome_by_end(reason, exit.code > 0, usage.oom_kills > 0U));
}

std::string encode(const Report& report) {
  Json json = object_with_room(40);
  json["schema"] = kSchema;
  json["job"] = report.id.job;
  json["task"] = report.id.task;
  json["run_id"] = report.run_id;
  json["host"] = report.host;
  json["user"] = report.user;
  json["uid"] = report.uid;
  json["command"] = report.command;
  json["labels"] = report.labels;
  json["started"] = report.started;
  json["ended"] = report.ended;
  json["wall_seconds"] = report.wall_time;
  Json& exit = json["exit"];
  exit["code"] = report.exit.code;
  exit["signal"] = report.exit.signal;
  exit["reason"] = to_string(report.reason);
  json["grant"] = report.grant;
  to_json(json, report.usage);
  if (!report.need_doubt.empty()) json["memory"]["needed_doubt"] = report.need_doubt;
  Json& rogues = json["rogues"];
  rogues["count"] = report.rogues.count;
  rogues["processes"] = write_processes(report.rogues.processes, Detail::name);
  rogues["stuck_count"] = report.rogues.stuck_count;
  rogues["stuck"] = write_processes(report.rogues.stuck, Detail::state);
  json["devices"] = report.devices;
  json["unenforced"] = report.unenforced;
  json["degraded"] = report.degraded;
  json["origin"] = report.origin;
  if (!report.running) json["outcome"] = to_string(report.outcome());
  json["requested"] = report.requested;
  json["suspended_seconds"] = report.suspended;
  if (!report.moved_out.empty()) json["moved_out"] = report.moved_out;
  if (report.host_went_down) json["host_went_down"] = true;
  if (report.unused) json["unused"]["cpus"] = report.unused->cpus;
  if (const auto& use = report.scratch) {
    json["scratch"] = {{"tmp_bytes", use->tmp},
                       {"shm_bytes", use->shm},
                       {"ipc_bytes", use->ipc},
                       {"is_lower_bound", use->is_lower_bound}};
  }
  if (report.idle_gpus) json["idle_gpus"] = report.idle_gpus;
  if (const auto& watch = report.watch) {
    json["watch"]["effects"] = watch->effects;
    if (!watch->refusal.empty()) json["watch"]["refusal"] = watch->refusal;
  }
  if (!report.oom_victims.empty()) json["memory"]["oom_victims"] = report.oom_victims;
  json["programs"] = report.programs;
  json["timeline"] = report.timeline;
  if (report.running) json["running"] = true;
  return dump(json);
}

void from_json(const Json& json, Report& report) {
  if (json.at("schema") != kSchema)
    throw std::invalid_argument(concat("its schema is not ", kSchema));
  json.at("job").get_to(report.id.job);
  json.at("task").get_to(report.id.task);
  json.at("run_id").get_to(report.run_id);
  read_member(json, "host", report.host);
  read_member(json, "user", report.user);
  read_member(json, "uid", report.uid);
  read_member(json, "command", report.command);
  read_member(json, "labels", report.labels);
  read_member(json, "started", report.started);
  read_member(json, "ended", report.ended);
  read_member(json, "wall_seconds", report.wall_time);
  read_exit(json.at("exit"), report);
  read_member(json, "grant", report.grant);
  from_json(json, report.usage);
  if (const Json* rogues = find_member(json, "rogues")) {
    read_member(*rogues, "count", report.rogues.count);
    report.rogues.processes = read_processes(*rogues, "processes");
    report.rogues.stuck = read_processes(*rogues, "stuck");
    report.rogues.stuck_count = report.rogues.stuck.size();
    read_member(*rogues, "stuck_count", report.rogues.stuck_count);
  }
  read_member(json, "devices", report.devices);
  read_member(json, "unenforced", report.unenforced);
  read_member(json, "degraded", report.degraded);
  read_member(json, "origin", report.origin);
  std::string outcome;
  read_member(json, "outcome", outcome);
  report.first_cause = outcome_named(outcome);
  read_member(json, "requested", report.requested);
  read_member(json, "suspended_seconds", report.suspended);
  if (const Json* memory = find_member(json, "memory")) {
    read_member(*memory, "needed_doubt", report.need_doubt);
    read_member(*memory, "oom_victims", report.oom_victims);
  }
  read_member(json, "programs", report.programs);
  read_member(json, "timeline", report.timeline);
  read_member(json, "running", report.running);
  read_member(json, "idle_gpus", report.idle_gpus);
  read_member(json, "moved_out", report.moved_out);
  read_member(json, "host_went_down", report.host_went_down);
  if (const Json* unused = find_member(json, "unused")) {
    read_member(*unused, "cpus", report.unused.emplace().cpus);
  }
  if (const Json* use = find_member(json, "scratch")) {
    read_member(*use, "tmp_bytes", report.scratch.emplace().tmp);
    read_member(*use, "shm_bytes", report.scratch->shm);
    read_member(*use, "ipc_bytes", report.scratch->ipc);
    read_member(*use, "is_lower_bound", report.scratch->is_lower_bound);
  }
  if (const Json* watch = find_member(json, "watch")) {
    read_member(*watch, "effects", report.watch.emplace().effects);
    read_member(*watch, "refusal", report.watch->refusal);
  }
}

Result<Report> decode(std::string_view line) {
  return pinfold::decode<Report>(line);
}

}  // namespace pinfold::report
