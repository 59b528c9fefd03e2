#include "device/usage.h"

#include <cmath>

#include "base/json.h"

namespace pinfold::device {

std::optional<double> to_thousandths(std::optional<double> value) {
  return value ? std::optional(std::round(*value * 1000) / 1000) : std::nullopt;
}

void to_json(Json& json, const Figures& figures) {
  json["peak_memory_bytes"] = figures.peak_memory;
  json["mean_memory_bytes"] = figures.mean_memory;
  json["mean_utilization_percent"] = to_thousandths(figures.mean_utilization);
  json["busy_seconds"] = figures.busy;
}

void from_json(const Json& json, Figures& figures) {
  read_member(json, "peak_memory_bytes", figures.peak_memory);
  read_member(json, "mean_memory_bytes", figures.mean_memory);
  read_member(json, "mean_utilization_percent", figures.mean_utilization);
  read_member(json, "busy_seconds", figures.busy);
}

void to_json(Json& json, const ProcessUsage& process) {
  json["pid"] = process.pid;
  json["ns_pids"] = process.ns_pids;
  json["command"] = process.command;
  json["container_id"] = process.container_id;
  to_json(json, process.figures);
}

void from_json(const Json& json, ProcessUsage& process) {
  json.at("pid").get_to(process.pid);
  read_member(json, "ns_pids", process.ns_pids);
  read_member(json, "command", process.command);
  read_member(json, "container_id", process.container_id);
  from_json(json, process.figures);
}

void to_json(Json& json, const Usage& usage) {
  json["id"] = usage.id;
  json["granted"] = usage.granted;
  json["share_bytes"] = usage.share;
  json["over_share"] = usage.over_share;
  to_json(json, usage.figures);
  json["share_utilization_percent"] = to_thousandths(usage.share_utilization);
  json["energy_joules"] = to_thousandths(usage.energy_joules);
  json["health"] = usage.health;
  json["process_count"] = usage.process_count;
  json["processes"] = usage.processes;
  if (usage.number) json["number"] = usage.number;
  if (usage.capacity) json["capacity_bytes"] = usage.capacity;
}

void from_json(const Json& json, Usage& usage) {
  json.at("id").get_to(usage.id);
  read_member(json, "granted", usage.granted);
  read_member(json, "share_bytes", usage.share);
  read_member(json, "over_share", usage.over_share);
  from_json(json, usage.figures);
  read_member(json, "share_utilization_percent", usage.share_utilization);
  read_member(json, "energy_joules", usage.energy_joules);
  read_member(json, "health", usage.health);
  read_member(json, "process_count", usage.process_count);
  read_member(json, "processes", usage.processes);
  read_member(json, "number", usage.number);
  read_member(json, "capacity_bytes", usage.capacity);
}

}  // namespace pinfold::device
