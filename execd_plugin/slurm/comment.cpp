#include "execd_plugin/slurm/comment.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>

#include "base/directory.h"
#include "base/json.h"

namespace pinfold::slurm {
namespace {

constexpr unsigned kSummarySchema = 1;
constexpr size_t kMostRogues = 4;
constexpr size_t kMostDevices = 32;
constexpr size_t kMostChains = 32;  // of all the devices together
constexpr size_t kMostMissing = 16;
constexpr size_t kLongestName = 32;
constexpr size_t kLongestHostName = 64;
constexpr std::string_view kWordStart = "pinfold={";

// Scripts will meet the text in sacct's delimited output.
std::string tame_name(std::string name, size_t longest = kLongestHostName) {
  const auto is_odd = [](unsigned char c) {
    return std::isalnum(c) == 0 && std::string_view("+-._[]").find(c) == std::string_view::npos;
  };
  name.resize(std::min(name.size(), longest));
  std::ranges::replace_if(name, is_odd, '?');
  return name;
}

std::string program_of(const std::string& command) {
  return tame_name(base_name(command.substr(0, command.find(' '))), kLongestName);
}

std::optional<double> rounded(std::optional<double> figure) {
  return figure ? std::optional(std::round(*figure * 100) / 100) : std::nullopt;
}

std::optional<double> rounded(std::optional<Duration> span) {
  return span ? rounded(std::optional(seconds(*span))) : std::nullopt;
}

Json compact_device(const device::Usage& device, size_t most_chains) {
  Json json;
  json["id"] = device.id;
  json["peak_memory_bytes"] = device.figures.peak_memory;
  json["mean_utilization_percent"] = rounded(device.figures.mean_utilization);
  json["process_count"] = device.process_count;
  Json& chains = json["ns_pid_chains"] = Json::array();
  for (const device::ProcessUsage& process : device.processes) {
    if (chains.size() < most_chains) chains.push_back(process.ns_pids);
  }
  if (!device.granted) json["granted"] = false;
  return json;
}

std::optional<Json> as_object(std::string_view field) {
  if (trim(field).empty()) return Json::object();
  auto json = decode<Json>(field).or_unknown();
  return json && json->is_object() ? json : std::nullopt;
}

bool is_our_word(std::string_view part) {
  return part.starts_with(kWordStart) && part.ends_with('}');
}

std::string with_word(std::string_view field, const std::string& json) {
  // Compact JSON has spaces only inside its strings.
  const std::string word = "pinfold=" + join(split(json, ' '), "\\u0020");
  std::vector<std::string_view> parts = split(field, ' ');
  const auto ours = std::ranges::find_if(parts, is_our_word);
  (ours == parts.end() ? parts.emplace_back() : *ours) = word;
  return join(parts, " ");
}

// Only a job with several hosts says where each rogue and device was.
void add_lists(const accounting::Run& run, Json& json) {
  Json rogues = Json::array();
  Json devices = Json::array();
  size_t device_count = 0;
  for (const report::Report& report : run) device_count += report.devices.size();
  const size_t shown = std::min(device_count, kMostDevices);
  for (const report::Report& report : run) {
    for (const proc::Process& rogue : report.rogues.processes) {
      if (rogues.size() == kMostRogues) break;
      rogues.push_back({{"pid", rogue.pid}, {"program", program_of(rogue.command)}});
      if (run.size() > 1) rogues.back()["host"] = tame_name(report.node());
    }
    for (const device::Usage& device : report.devices) {
      if (devices.size() == shown) break;
      devices.push_back(compact_device(device, kMostChains / shown));
      if (run.size() > 1) devices.back()["host"] = tame_name(report.node());
    }
  }
  json["rogues"] = std::move(rogues);
  json["devices"] = std::move(devices);
}

Json summarize(const accounting::Run& run, const accounting::Whole& whole) {
  using report::Report;
  const auto sum = [&run](auto figure) { return accounting::sum_over(run, figure); };
  Json json;
  json["schema"] = kSummarySchema;
  json["host"] = whole.leader->host;
  json["run_id"] = whole.leader->run_id;
  json["reason"] = to_string(whole.reason);
  json["outcome"] = to_string(whole.outcome);
  json["host_count"] = whole.host_count > 0 ? Json(whole.host_count) : Json();
  json["hosts_reported"] = run.size();
  json["cpu_seconds"] = rounded(sum([](const Report& part) { return part.cpu_time(); }));
  json["peak_bytes"] = sum([](const Report& part) { return part.usage.peak_memory; });
  json["peak_held_bytes"] = sum([](const Report& part) { return part.usage.peak_held; });
  json["needed_bytes"] = sum([](const Report& part) { return part.usage.needed; });
  json["oom_kills"] = sum([](const Report& part) { return part.usage.oom_kills; });
  json["rogue_count"] = sum([](const Report& part) { return std::optional(part.rogues.count); });
  add_lists(run, json);
  return json;
}

Json describe_host(const report::Report& report) {
  Json json;
  json["name"] = tame_name(report.node());
  json["peak_held_bytes"] = report.usage.peak_held;
  json["memory_bytes"] = report.grant.memory;
  json["oom_kills"] = report.usage.oom_kills;
  if (report.host_went_down) json["went_down"] = true;
  return json;
}

}  // namespace

std::string compact(const report::Report& report) {
  // A component of a heterogeneous job knows only its own nodes.
  const bool knows_job = report.origin && !whole_job_of(report.origin->id);
  const size_t host_count = knows_job ? report.origin->host_count.value_or(0) : 0;
  return dump(summarize({report}, {.leader = &report,
                                   .reason = report.reason,
                                   .outcome = report.outcome(),
                                   .host_count = host_count}));
}

std::string compact(const accounting::Run& run, const accounting::Whole& whole) {
  Json json = summarize(run, whole);
  json["published"] = true;
  json["exit_code"] = whole.exit.code;
  json["signal"] = whole.exit.signal;
  json["wall_seconds"] = rounded(whole.wall_time);
  json["worst_host"] = describe_host(*whole.worst);
  Json& missing = json["missing_hosts"] = Json::array();
  for (const AllocatedHost& host : whole.missing) {
    if (missing.size() < kMostMissing) missing.push_back(tame_name(host.name));
  }
  return dump(json);
}

std::string compact(const placement::Zones& zones) {
  return dump(zones);
}

Result<std::string> put_beside(std::string_view field, const std::string& json) {
  std::optional<Json> object = as_object(field);
  if (object) (*object)["pinfold"] = TRY(decode<Json>(json));
  std::string text = object ? dump(*object) : with_word(field, json);
  if (text.size() <= kLongestField) return text;
  return Error{concat("it would take ", text.size(), " bytes, and Slurm keeps ", kLongestField),
               "shorten the text that is already in the field", E2BIG};
}

bool holds_only_ours(std::string_view field) {
  const std::optional<Json> object = as_object(field);
  if (!object) return std::ranges::all_of(words(field), is_our_word);
  return object->size() == object->count("pinfold");
}

std::string ours_in(std::string_view field) {
  if (const auto object = as_object(field)) {
    const Json* ours = find_member(*object, "pinfold");
    return ours == nullptr ? "" : dump(*ours);
  }
  const std::vector<std::string_view> parts = split(field, ' ');
  const auto ours = std::ranges::find_if(parts, is_our_word);
  return ours == parts.end() ? "" : std::string(ours->substr(kWordStart.size() - 1));
}

std::optional<size_t> published_nodes(std::string_view summary) {
  const std::optional<Json> object = as_object(summary);
  if (!object || find_member(*object, "published") == nullptr) return std::nullopt;
  const Json* count = find_member(*object, "hosts_reported");
  return count != nullptr && count->is_number_unsigned() ? count->get<size_t>() : 0;
}

}  // namespace pinfold::slurm
