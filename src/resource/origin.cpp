#include "resource/origin.h"

#include "base/json.h"

namespace pinfold {

void to_json(Json& json, const Origin& origin) {
  json["scheduler"] = origin.scheduler;
  json["cluster"] = origin.cluster;
  json["id"] = origin.id;
  json["attempt"] = origin.attempt;
  json["host_count"] = origin.host_count;
}

void from_json(const Json& json, Origin& origin) {
  json.at("scheduler").get_to(origin.scheduler);
  read_member(json, "cluster", origin.cluster);
  json.at("id").get_to(origin.id);
  read_member(json, "attempt", origin.attempt);
  read_member(json, "host_count", origin.host_count);
}

}  // namespace pinfold
