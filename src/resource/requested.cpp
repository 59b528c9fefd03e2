#include "resource/requested.h"

#include "base/json.h"

namespace pinfold {

static void to_json(Json& json, const MemoryOption& option) {
  json["name"] = option.name;
  json["bytes"] = option.total;
  json["cpus"] = option.cpus;
}

static void from_json(const Json& json, MemoryOption& option) {
  json.at("name").get_to(option.name);
  json.at("bytes").get_to(option.total);
  read_member(json, "cpus", option.cpus);
}

void to_json(Json& json, const Requested& requested) {
  json["cpus"] = requested.cpus;
  json["memory_bytes"] = requested.memory;
  json["time_limit_seconds"] = requested.time_limit;
  if (!requested.memory_options.empty()) json["memory_options"] = requested.memory_options;
  if (requested.cpus_per_task) json["cpus_per_task"] = requested.cpus_per_task;
  if (requested.parallel_environment) json["parallel_environment"] = requested.parallel_environment;
  if (requested.has_smaller_steps) json["has_smaller_steps"] = true;
  if (requested.counts_cores) json["counts_cores"] = true;
}

void from_json(const Json& json, Requested& requested) {
  read_member(json, "cpus", requested.cpus);
  read_member(json, "memory_bytes", requested.memory);
  read_member(json, "time_limit_seconds", requested.time_limit);
  read_member(json, "memory_options", requested.memory_options);
  read_member(json, "cpus_per_task", requested.cpus_per_task);
  read_member(json, "parallel_environment", requested.parallel_environment);
  read_member(json, "has_smaller_steps", requested.has_smaller_steps);
  read_member(json, "counts_cores", requested.counts_cores);
}

}  // namespace pinfold
