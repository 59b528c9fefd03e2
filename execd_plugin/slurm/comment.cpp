#include "execd_plugin/slurm/comment.h"

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "base/directory.h"
#include "base/json.h"
#include "base/rounding.h"

namespace pinfold::slurm {
namespace {

constexpr unsigned kSummarySchema = 1;
constexpr size_t kLongestField = 65535;
constexpr size_t kMostRogues = 4;
constexpr size_t kMostDevices = 32;
constexpr size_t kMostChains = 32;  // of all the devices together
constexpr size_t kLongestName = 32;
constexpr std::string_view kWordStart = "pinfold={";

// The text is the user's, and scripts will meet it in sacct's delimited output.
std::string program_of(const std::string& command) {
  std::string name = base_name(command.substr(0, command.find(' '))).substr(0, kLongestName);
  const auto is_odd = [](unsigned char c) {
    return std::isalnum(c) == 0 && std::string_view("+-._[]").find(c) == std::string_view::npos;
  };
  std::ranges::replace_if(name, is_odd, '?');
  return name;
}

std::optional<double> rounded(std::optional<double> figure) {
  return figure ? std::optional(nearest(*figure * 100) / 100) : std::nullopt;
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

std::string with_word(std::string_view field, const std::string& json) {
  // Compact JSON has spaces only inside its strings.
  const std::string word = "pinfold=" + join(split(json, ' '), "\\u0020");
  std::vector<std::string_view> parts = split(field, ' ');
  const auto ours = std::ranges::find_if(
      parts, [](auto part) { return part.starts_with(kWordStart) && part.ends_with('}'); });
  (ours == parts.end() ? parts.emplace_back() : *ours) = word;
  return join(parts, " ");
}

}  // namespace

std::string compact(const report::Report& report) {
  const Usage& usage = report.usage;
  Json json;
  json["schema"] = kSummarySchema;
  json["host"] = report.host;
  json["run_id"] = report.run_id;
  json["reason"] = to_string(report.reason);
  json["cpu_seconds"] = usage.user_time && usage.system_time
                            ? rounded(std::optional(*usage.user_time + *usage.system_time))
                            : std::nullopt;
  json["peak_bytes"] = usage.peak_memory;
  json["peak_held_bytes"] = usage.peak_held;
  json["oom_kills"] = usage.oom_kills;
  json["rogue_count"] = report.rogues.count;
  Json& rogues = json["rogues"] = Json::array();
  for (const proc::Process& rogue : report.rogues.processes) {
    if (rogues.size() == kMostRogues) break;
    rogues.push_back({{"pid", rogue.pid}, {"program", program_of(rogue.command)}});
  }
  Json& devices = json["devices"] = Json::array();
  const size_t shown = std::min(report.devices.size(), kMostDevices);
  for (size_t i = 0; i < shown; ++i) {
    devices.push_back(compact_device(report.devices[i], kMostChains / shown));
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

}  // namespace pinfold::slurm
