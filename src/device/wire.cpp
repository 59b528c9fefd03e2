// The forms in which this folder's types pass to and from pinfold-devices, and are saved by it.
#include "base/json.h"
#include "device/account.h"
#include "device/nvidia.h"
#include "device/reading.h"
#include "device/settings.h"

// Defines both directions for a plain struct, whose members keep their names. One that is missing
// keeps its default, so that a job can outlive an upgrade.
#define WRITE_MEMBER(name) json[#name] = value.name;
#define READ_MEMBER(name) read_member(json, #name, value.name);
#define JSON_MEMBERS(Type, ...)                                               \
  void to_json(Json& json, const Type& value) {                               \
    NLOHMANN_JSON_PASTE(WRITE_MEMBER, __VA_ARGS__);                           \
  }                                                                           \
  void from_json(const Json& json, std::add_lvalue_reference_t<Type> value) { \
    NLOHMANN_JSON_PASTE(READ_MEMBER, __VA_ARGS__);                            \
  }

namespace pinfold::device {

JSON_MEMBERS(Settings, nvml_library, named, over_share, driver_timeout)
JSON_MEMBERS(NvidiaCards, devices, cards, all_cards, fault)
JSON_MEMBERS(ProcessReading, pid, memory, utilization)
JSON_MEMBERS(Reading, id, health, memory_used, utilization, watts, joules, celsius, lists_memory,
             lists_utilization, processes, late)
JSON_MEMBERS(Series, peak, integral, seconds)
JSON_MEMBERS(Load, processes, memory, utilization)
JSON_MEMBERS(UseTally::Part, used, idle_seconds, seen_idle, seen_unknown)
JSON_MEMBERS(UseTally, memory, utilization)
JSON_MEMBERS(Identity, pid, start_time, ns_pids, command, container_id)
JSON_MEMBERS(DeviceAccount::Process, identity, use, present)
JSON_MEMBERS(DeviceAccount, id, granted, share, capacity, whole_card, has_reading, health, use,
             latest, awaited, joules, last_joules, process_count, processes, possible_work)
JSON_MEMBERS(Account, devices, sampled)

}  // namespace pinfold::device
