// The published form of zones. Members may be added, and never changed.
#include <algorithm>
#include <set>

#include "base/fd.h"
#include "base/json.h"
#include "placement/zones.h"

namespace pinfold::placement {
namespace {

constexpr unsigned kSchema = 1;
constexpr std::string_view kNodePrefix = "node-";

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

const std::string& text_at(const Json& object, const char* key) {
  return object.at(key).get_ref<const std::string&>();
}

const Json::array_t& list_at(const Json& object, const char* key) {
  static const Json::array_t none;
  const Json* list = find_member(object, key);
  return list == nullptr ? none : list->get_ref<const Json::array_t&>();
}

uint64_t number_at(const Json& object, const char* key, uint64_t most) {
  const Json& number = object.at(key);
  require(number.is_number_unsigned() && number.get<uint64_t>() <= most,
          concat("'", key, "' is not a whole number from 0 to ", most));
  return number.get<uint64_t>();
}

NodeId node_named(const Json& object) {
  const std::string_view name = text_at(object, "name");
  const auto id = name.starts_with(kNodePrefix)
                      ? parse_integer<uint16_t>(name.substr(kNodePrefix.size()))
                      : std::nullopt;
  require(id.has_value(), quote(name) + " is not a name such as node-0");
  return *id;
}

Json write_attributes(const Zone& zone) {
  Json list = Json::array();
  const auto add = [&list](const char* name, const std::string& value) {
    list.push_back({{"name", name}, {"value", value}});
  };
  if (zone.cpus) add("cpus", zone.cpus->list());
  if (zone.free_cpus) add("free_cpus", zone.free_cpus->list());
  add("memory_tier", tier_name(zone.tier));
  if (!zone.devices.empty()) add("devices", join(zone.devices, ","));
  if (zone.largest_gpu_share) add("largest_gpu_share_bytes", concat(zone.largest_gpu_share->count));
  return list;
}

void read_attribute(const std::string& name, const std::string& value, Zone& zone) {
  if (name == "cpus") zone.cpus = or_throw(CpuSet::parse(value));
  if (name == "free_cpus") zone.free_cpus = or_throw(CpuSet::parse(value));
  if (name == "memory_tier" && value == "slow") zone.tier = topology::Tier::slow;
  if (name == "memory_tier" && value == "gpu") zone.tier = topology::Tier::gpu;
  if (name == "largest_gpu_share_bytes") zone.largest_gpu_share = or_throw(parse_size(value));
  if (name == "devices" && !value.empty()) {
    for (const std::string_view id : split(value, ',')) zone.devices.emplace_back(id);
  }
}

Json write_zone(const Zone& zone) {
  Json json{{"name", concat(kNodePrefix, zone.node)}, {"type", "Node"}};
  Json& costs = json["costs"] = Json::array();
  for (const auto& [node, cost] : zone.costs) {
    costs.push_back({{"name", concat(kNodePrefix, node)}, {"value", cost}});
  }
  Json& resources = json["resources"] = Json::array();
  for (const Resource& resource : zone.resources) {
    resources.push_back({{"name", resource.name},
                         {"capacity", resource.capacity},
                         {"allocatable", resource.allocatable},
                         {"available", resource.available}});
  }
  json["attributes"] = write_attributes(zone);
  return json;
}

Zone read_zone(const Json& json) {
  Zone zone{.node = node_named(json)};
  for (const Json& cost : list_at(json, "costs")) {
    zone.costs[node_named(cost)] = number_at(cost, "value", UINT16_MAX);
  }
  require(json.contains("resources"), concat("node ", zone.node, " has no 'resources'"));
  std::set<std::string> names;
  for (const Json& entry : list_at(json, "resources")) {
    Resource& resource = zone.resources.emplace_back(Resource{text_at(entry, "name")});
    require(names.insert(resource.name).second, quote(resource.name) + " is listed twice");
    resource.capacity = number_at(entry, "capacity", topology::kMaxNodeMemory.count);
    resource.allocatable = number_at(entry, "allocatable", resource.capacity);
    resource.available = number_at(entry, "available", resource.allocatable);
  }
  for (const Json& attribute : list_at(json, "attributes")) {
    read_attribute(text_at(attribute, "name"), text_at(attribute, "value"), zone);
  }
  return zone;
}

}  // namespace

void to_json(Json& json, const Zones& zones) {
  json["schema"] = kSchema;
  json["host"] = zones.host;
  Json& list = json["zones"] = Json::array();
  for (const Zone& zone : zones.zones) list.push_back(write_zone(zone));
}

void from_json(const Json& json, Zones& zones) {
  if (find_member(json, "schema") != nullptr) {
    require(number_at(json, "schema", UINT64_MAX) <= kSchema, "a later release wrote it");
  }
  read_member(json, "host", zones.host);
  for (const Json& zone : list_at(json, "zones")) {
    // NodeResourceTopology can hold zones of other types, such as sockets.
    if (find_member(zone, "type") == nullptr || text_at(zone, "type") == "Node") {
      zones.zones.push_back(read_zone(zone));
    }
  }
  require(!zones.zones.empty() && zones.zones.size() <= topology::kMaxNodes,
          concat("it has ", zones.zones.size(), " zones, not 1 to ", topology::kMaxNodes));
  std::ranges::sort(zones.zones, {}, &Zone::node);
  require(std::ranges::adjacent_find(zones.zones, {}, &Zone::node) == zones.zones.end(),
          "a node is listed twice");
}

Result<Zones> read_zones(const std::string& path) {
  Result<Zones> zones = decode<Zones>(TRY(read_file(path)));
  if (zones) return zones;
  return zones.error()
      .during(concat("zones file '", printable(path, 4096), "'"))
      .with_remedy("save it again with 'pinfold zones --json'");
}

}  // namespace pinfold::placement
