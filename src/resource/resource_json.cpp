// The stored and published forms of this folder's types. Members may be added, and never changed.
#include "base/json_object.h"
#include "resource/bookings.h"
#include "resource/device.h"
#include "resource/grant.h"

namespace pinfold {

void to_json(Json& json, const Grant& grant) {
  json = object_with_room(8);
  json["cpus"] = grant.cpus;
  json["mems"] = grant.mems;
  json["memory_bytes"] = grant.memory;
  json["memory_by_node"] = grant.memory_by_node;
  json["devices"] = grant.devices;
  json["class"] = to_string(grant.job_class);
  if (!grant.pool.empty()) json["pool"] = grant.pool;
  if (grant.floats) json["floats"] = true;
  if (!grant.whole_nodes.empty()) json["whole_nodes"] = grant.whole_nodes;
  if (!grant.huge_pages.empty()) json["huge_pages"] = grant.huge_pages;
  if (grant.swap) json["swap_bytes"] = grant.swap;
  if (grant.pids) json["pids"] = grant.pids;
  if (grant.gpu_memory) json["gpu_memory_bytes"] = grant.gpu_memory;
  if (grant.is_watched()) json["mode"] = to_string(grant.mode);
  if (grant.memory_margin > Bytes{}) json["memory_margin_bytes"] = grant.memory_margin;
  if (grant.private_areas.any()) json["private"] = grant.private_areas.names();
  if (grant.oom_kills == OomKills::job) json["oom_kills"] = to_string(grant.oom_kills);
}

void from_json(const Json& json, Grant& grant) {
  read_member(json, "cpus", grant.cpus);
  read_member(json, "mems", grant.mems);
  read_member(json, "memory_bytes", grant.memory);
  read_member(json, "memory_by_node", grant.memory_by_node);
  read_member(json, "devices", grant.devices);
  if (const Json* name = find_member(json, "class")) {
    grant.job_class = or_throw(parse_job_class(name->get_ref<const std::string&>()));
  }
  read_member(json, "pool", grant.pool);
  read_member(json, "floats", grant.floats);
  read_member(json, "whole_nodes", grant.whole_nodes);
  read_member(json, "huge_pages", grant.huge_pages);
  read_member(json, "swap_bytes", grant.swap);
  read_member(json, "pids", grant.pids);
  read_member(json, "gpu_memory_bytes", grant.gpu_memory);
  if (const Json* name = find_member(json, "mode")) {
    grant.mode = or_throw(parse_mode(name->get_ref<const std::string&>()));
  }
  read_member(json, "memory_margin_bytes", grant.memory_margin);
  std::vector<std::string> areas;
  read_member(json, "private", areas);
  // A later release may know more of them.
  for (const std::string& name : areas) grant.private_areas.add(name).ignore();
  if (const Json* name = find_member(json, "oom_kills")) {
    grant.oom_kills = or_throw(parse_oom_kills(name->get_ref<const std::string&>()));
  }
}

namespace {

template <typename B, typename Visit>
void each_member(B& bookings, Visit visit) {
  visit("dedicated_cpus", bookings.dedicated_cpus.layers);
  visit("whole_nodes", bookings.whole_nodes.layers);
  visit("bound_nodes", bookings.bound_nodes.layers);
  visit("memory", bookings.memory);
  visit("huge_pages", bookings.huge_pages);
  visit("whole_devices", bookings.whole_devices);
  visit("device_shares", bookings.device_shares);
  visit("shared_jobs", bookings.shared_jobs);
  visit("reclaimed_jobs", bookings.reclaimed_jobs);
}

}  // namespace

void to_json(Json& json, const Bookings& bookings) {
  json = Json::object();
  each_member(bookings, [&](const char* key, const auto& member) {
    if (!member.empty()) json[key] = member;
  });
}

void from_json(const Json& json, Bookings& bookings) {
  each_member(bookings, [&](const char* key, auto& member) { read_member(json, key, member); });
}

void to_json(Json& json, const Device& device) {
  json["id"] = device.id;
  json["kind"] = device.kind;
  json["vendor"] = device.vendor;
  json["model"] = device.model;
  json["pci_address"] = device.pci_address;
  json["parent"] = device.parent;
  json["memory_bytes"] = device.memory;
  json["nodes"] = device.nodes;
  json["bridges"] = device.bridges;
  if (device.stacks != 1) json["stacks"] = device.stacks;
  Json& files = json["files"] = Json::array();
  for (const DeviceNumber& file : device.files)
    files.push_back(Json::array({file.major, file.minor}));
}

void from_json(const Json& json, Device& device) {
  json.at("id").get_to(device.id);
  read_member(json, "kind", device.kind);
  read_member(json, "vendor", device.vendor);
  read_member(json, "model", device.model);
  read_member(json, "pci_address", device.pci_address);
  read_member(json, "parent", device.parent);
  read_member(json, "memory_bytes", device.memory);
  read_member(json, "nodes", device.nodes);
  read_member(json, "bridges", device.bridges);
  read_member(json, "stacks", device.stacks);
  for (const Json& file : json.at("files")) {
    device.files.push_back({file.at(0).get<unsigned>(), file.at(1).get<unsigned>()});
  }
}

}  // namespace pinfold
