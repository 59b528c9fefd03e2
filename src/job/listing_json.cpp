// The JSON form of a listing, as `ps --json` and the agent give it.
#include "base/json.h"
#include "base/text.h"
#include "job/listing.h"
#include "report/moments.h"

namespace pinfold::job {

void to_json(Json& json, const Listing& listing) {
  const ledger::Record& record = listing.record;
  json["job"] = record.id.job;
  json["task"] = record.id.task;
  json["run_id"] = record.run_id;
  json["user"] = record.user;
  json["uid"] = record.uid;
  json["command"] = listing.command;
  json["labels"] = record.labels;
  json["state"] = listing.state;
  json["degraded"] = listing.degraded;
  json["started"] = record.started ? Json(format_timestamp(*record.started)) : Json();
  json["wall_seconds"] = listing.wall_time;
  json["grant"] = record.grant;
  json["cpus"] = listing.cpus;
  json["processes"] = listing.processes;
  json["cpu_seconds"] = listing.cpu_time;
  json["held_bytes"] = listing.held_memory;
  json["devices"] = listing.devices;
  json["origin"] = record.origin;
  json["host"] = listing.host;
  if (const auto busy = listing.sample.gauges.busy)
    json["busy_cpus"] = device::to_thousandths(busy);
  for (const auto& [id, load] : listing.sample.gpus)
    json["gpus"][id] = {{"utilization_percent", load.utilization}, {"memory_bytes", load.memory}};
}

void from_json(const Json& json, Listing& listing) {
  ledger::Record& record = listing.record;
  json.at("job").get_to(record.id.job);
  json.at("task").get_to(record.id.task);
  json.at("run_id").get_to(record.run_id);
  read_member(json, "user", record.user);
  read_member(json, "uid", record.uid);
  read_member(json, "command", listing.command);
  read_member(json, "labels", record.labels);
  listing.state = printable(json.at("state").get<std::string>(), 32);
  read_member(json, "degraded", listing.degraded);
  if (const Json* started = find_member(json, "started"))
    record.started = accounting::parse_timestamp(started->get<std::string>());
  read_member(json, "wall_seconds", listing.wall_time);
  read_member(json, "grant", record.grant);
  read_member(json, "cpus", listing.cpus);
  read_member(json, "processes", listing.processes);
  read_member(json, "cpu_seconds", listing.cpu_time);
  read_member(json, "held_bytes", listing.held_memory);
  read_member(json, "devices", listing.devices);
  read_member(json, "origin", record.origin);
  read_member(json, "host", listing.host);
  read_member(json, "busy_cpus", listing.sample.gauges.busy);
  if (const Json* gpus = find_member(json, "gpus")) {
    for (const auto& [id, load] : gpus->get_ref<const Json::object_t&>()) {
      read_member(load, "utilization_percent", listing.sample.gpus[id].utilization);
      read_member(load, "memory_bytes", listing.sample.gpus[id].memory);
    }
  }
}

std::string encode(const Listing& listing) {
  return dump(listing);
}

}  // namespace pinfold::job
