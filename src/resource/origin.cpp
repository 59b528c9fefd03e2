#include "resource/origin.h"

#include "base/json.h"
#include "base/text.h"

namespace pinfold {

std::optional<uint64_t> whole_job_of(std::string_view id) {
  const size_t sign = id.find('+');
  if (sign == std::string_view::npos) return std::nullopt;
  return parse_integer<uint64_t>(id.substr(0, sign));
}

static void to_json(Json& json, const AllocatedHost& host) {
  json["name"] = host.name;
  json["cpus"] = host.cpus;
}

static void from_json(const Json& json, AllocatedHost& host) {
  json.at("name").get_to(host.name);
  read_member(json, "cpus", host.cpus);
}

void to_json(Json& json, const Origin& origin) {
  json["scheduler"] = origin.scheduler;
  json["cluster"] = origin.cluster;
  json["id"] = origin.id;
  json["attempt"] = origin.attempt;
  json["host_count"] = origin.host_count;
  if (origin.node) json["node"] = origin.node;
  if (origin.leads) json["leads"] = origin.leads;
  if (!origin.hosts.empty()) json["hosts"] = origin.hosts;
}

void from_json(const Json& json, Origin& origin) {
  json.at("scheduler").get_to(origin.scheduler);
  read_member(json, "cluster", origin.cluster);
  json.at("id").get_to(origin.id);
  read_member(json, "attempt", origin.attempt);
  read_member(json, "host_count", origin.host_count);
  read_member(json, "node", origin.node);
  read_member(json, "leads", origin.leads);
  read_member(json, "hosts", origin.hosts);
}

}  // namespace pinfold
