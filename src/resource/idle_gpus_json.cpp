#include "resource/idle_gpus_json.h"

#include "base/json.h"

namespace pinfold {

void to_json(Json& json, const IdleGpus& idle) {
  json["since_seconds"] = idle.since;
  json["warned_seconds"] = idle.warned_at;
  json["ended_seconds"] = idle.ended_at;
}

void from_json(const Json& json, IdleGpus& idle) {
  read_member(json, "since_seconds", idle.since);
  read_member(json, "warned_seconds", idle.warned_at);
  read_member(json, "ended_seconds", idle.ended_at);
}

}  // namespace pinfold
