// Grid Engine's settings for this host, as qconf has them.
#include "execd_plugin/gridengine/tools/doctor.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>

#include "base/directory.h"
#include "base/text.h"
#include "device/inventory.h"
#include "doctor/programs.h"
#include "execd_plugin/gridengine/dialect.h"
#include "execd_plugin/gridengine/settings.h"
#include "execd_plugin/gridengine/tools/qmaster.h"
#include "helper/programs.h"
#include "proc/host.h"

namespace pinfold::gridengine {
namespace {

using doctor::ask;
using doctor::check_program;
using doctor::Findings;

constexpr const char* kShepherd = "pinfold-shepherd";

// A list's entries are separated by any of these.
std::string with_blanks(std::string list) {
  std::ranges::replace_if(
      list, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
  return list;
}

// In a list such as "KEEP_ACTIVE=true,use_cgroups", where a bare name is true.
std::optional<bool> switch_in(std::string list, std::string_view name) {
  list = with_blanks(std::move(list));
  for (char& letter : list) {
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  std::optional<bool> on;
  for (const std::string_view entry : words(list)) {
    const auto parts = split(entry, '=');
    if (parts[0] == name) on = parts.size() == 1 || (parts[1] != "FALSE" && parts[1] != "0");
  }
  return on;
}

// Open Cluster Scheduler, or the Gridware Cluster Scheduler that is built on it, from this release
// on.
bool runs_ocs(const char* release) {
  const std::string help = ask({"qconf", "-help"}).value_or("");
  const auto name = words(std::string_view(help).substr(0, help.find('\n')));
  return name.size() > 1 && (name[0] == "OCS" || name[0] == "GCS") &&
         strverscmp(std::string(name[1]).c_str(), release) >= 0;
}

// The cluster's configuration, under the host's own.
class ClusterSettings {
 public:
  static Result<ClusterSettings> read() {
    ClusterSettings settings;
    settings.global_ = doctor::unfolded(TRY(ask({"qconf", "-sconf"})));
    // It fails for a host that has no configuration of its own.
    settings.local_ = doctor::unfolded(ask({"qconf", "-sconf", proc::host_name()}).value_or(""));
    return settings;
  }

  std::string operator[](std::string_view name) const {
    return std::string(field(local_, name).value_or(field(global_, name).value_or("")));
  }

  [[nodiscard]] std::string editor(std::string_view name) const {
    return concat("'qconf -mconf", field(local_, name) ? ' ' + proc::host_name() : "", '\'');
  }

  // For a setting that can be tried on one node first.
  [[nodiscard]] std::string editors(std::string_view name) const {
    if (field(local_, name)) return editor(name);
    return concat(editor(name), " for all nodes, or with 'qconf ",
                  trim(local_).empty() ? "-aconf " : "-mconf ", proc::host_name(),
                  "' for this node only");
  }

 private:
  std::string global_;
  std::string local_;
};

void check_shepherd(const ClusterSettings& settings, Findings& findings) {
  const std::string shepherd = settings["shepherd_cmd"];
  const std::string remedy = concat("set 'shepherd_cmd ", helper::program_path(kShepherd),
                                    "' with ", settings.editors("shepherd_cmd"));
  if (base_name(shepherd) != kShepherd) {
    findings.fail(concat("shepherd_cmd is ", quote(shepherd.empty() ? "none" : shepherd),
                         ", so jobs run without Pinfold"),
                  remedy);
  } else if (check_program(shepherd, remedy, findings)) {
    findings.ok("shepherd_cmd is " + shepherd);
  }
}

void check_parameters(const ClusterSettings& settings, Findings& findings) {
  const std::string parameters = settings["execd_params"];
  if (switch_in(parameters, "USE_CGROUPS") == true) {
    findings.fail("with USE_CGROUPS, Grid Engine can move a job out of Pinfold's cgroup",
                  "take it out of execd_params with " + settings.editor("execd_params"));
  }
  if (switch_in(parameters, "ENABLE_SYSTEMD") != false && runs_ocs("9.1")) {
    findings.fail(
        "this release moves each job to a systemd scope, out of Pinfold's cgroup",
        "add ENABLE_SYSTEMD=false to execd_params with " + settings.editor("execd_params"));
  }
}

// YES, JOB, HOST or NO, from the table of `qconf -sc`. Empty if there is no such complex.
std::string consumable_kind(std::string_view complexes, const std::string& name) {
  return read_complexes(complexes, {name})[name].kind;
}

void check_sensor(const ClusterSettings& settings, std::string_view complexes, Findings& findings) {
  const std::string sensors = with_blanks(settings["load_sensor"]);
  for (const std::string_view sensor : words(sensors)) {
    if (base_name(sensor) != "pinfold-load-sensor") continue;
    const std::string remedy = "correct load_sensor with " + settings.editor("load_sensor");
    if (!check_program(std::string(sensor), remedy, findings)) continue;
    if (consumable_kind(complexes, "pinfold_error").empty()) {
      findings.warn("the cluster has no complexes for the load sensor's values",
                    "add the lines of share/pinfold/gridengine.complexes with 'qconf -mc'");
    } else {
      findings.ok(concat("load_sensor is ", sensor));
    }
  }
}

void check_memory(const std::string& name, std::string_view complexes, Findings& findings) {
  const std::string kind = consumable_kind(complexes, name);
  if (!is_queue_limit(name) && (kind.empty() || kind == "NO")) {
    findings.fail(concat("memory_complexes names ", name, ", which is not consumable"),
                  "make it consumable with 'qconf -mc', or take it out of pinfold.toml");
  }
  if (name.ends_with("_rss") && is_queue_limit(name) && kind == "JOB") {
    findings.warn(concat(name, " is booked once for a job, and its limit is given for each slot"),
                  "make it a YES consumable with 'qconf -mc'");
  }
}

// Those of "gpu=4(gpu0 gpu1 2-3)", in a host's complex_values. None if it is no resource map.
std::vector<std::string> map_ids(const std::string& values, const std::string& name) {
  std::vector<std::string> ids;
  const size_t start = (' ' + values).find(concat(' ', name, '='));
  const size_t open = values.find_first_of("( ", start);
  if (open == std::string::npos || values[open] != '(') return ids;
  const std::string list = values.substr(open + 1, values.find(')', open) - open - 1);
  for (const std::string_view id : words(list)) {
    const auto ends = split(id, '-');
    const auto first = parse_integer<uint16_t>(ends.front());
    const auto last = parse_integer<uint16_t>(ends.back());
    if (ends.size() != 2 || !first || !last) {
      ids.emplace_back(id);
      continue;
    }
    for (unsigned number = *first; number <= *last; ++number) ids.push_back(concat(number));
  }
  return ids;
}

void check_map(const std::string& name, const std::vector<std::string>& ids,
               std::vector<Device> devices, Findings& findings) {
  topology::Topology machine;
  topology::attach_devices(machine, std::move(devices));
  const std::string remedy =
      concat("name each card by UUID or by index, with 'qconf -me ", proc::host_name(), '\'');
  std::set<const Device*> named;
  for (const std::string& id : ids) {
    const Device* gpu = find_gpu(id, machine);
    if (gpu == nullptr) {
      findings.fail(
          concat("the resource map ", name, " has ", quote(id), ", which is no GPU of this host"),
          remedy);
      return;
    }
    named.insert(gpu);
  }
  const size_t cards = std::ranges::count(machine.devices, kGpuKind, &Device::kind);
  const std::string message = concat("the resource map ", name, " names ", named.size(),
                                     " of this host's ", counted(cards, "GPU"));
  if (named.size() == cards) {
    findings.ok(message);
  } else {
    findings.warn(message, remedy);
  }
}

Status check_gpus(const std::string& name, const std::vector<Device>& devices,
                  std::string_view complexes, Findings& findings) {
  if (const std::string kind = consumable_kind(complexes, name); kind.empty() || kind == "NO") {
    findings.fail(concat("no job can have a GPU, since ", name, " is not consumable"),
                  "make it consumable with 'qconf -mc', or set gpu_complex in pinfold.toml");
    return {};
  }
  const std::string host = proc::host_name();
  const std::string entry = doctor::unfolded(TRY(ask({"qconf", "-se", host})));
  const std::string values = with_blanks(std::string(field(entry, "complex_values").value_or("")));
  if (const auto ids = map_ids(values, name); !ids.empty()) {
    check_map(name, ids, devices, findings);
    return {};
  }
  const size_t cards = std::ranges::count(devices, kGpuKind, &Device::kind);
  std::optional<uint64_t> count;
  for (const std::string_view value : words(values)) {
    const auto parts = split(value, '=');
    if (parts[0] == name) count = parse_amount(parts.back()).value_or(std::nullopt);
  }
  const std::string remedy =
      concat("run 'qconf -mattr exechost complex_values ", name, '=', cards, ' ', host, '\'');
  const std::string message =
      concat("the qmaster counts on ", count ? concat(name, '=', *count) : "no " + name,
             " for this host, which has ", counted(cards, "GPU"));
  if (count == cards) {
    findings.ok(message);
  } else if (count > cards) {
    findings.fail(message, remedy);
  } else {
    findings.warn(message, remedy);
  }
  return {};
}

}  // namespace

Status check_setup(const Config& config, Findings& findings) {
  const ClusterSettings settings = TRY(ClusterSettings::read());
  check_shepherd(settings, findings);
  check_parameters(settings, findings);

  const Settings ours = settings_of(config);
  const std::vector<Device> devices = TRY(device::inventory(config.devices, config.state_dir));
  const bool has_gpus =
      std::ranges::count(devices, kGpuKind, &Device::kind) > 0 && !ours.gpu_complex.empty();
  const auto complexes = ask({"qconf", "-sc"});
  if (!complexes) {
    const char* remedy = "make this a submit host, with 'qconf -as'";
    // pinfold-shepherd asks the qmaster only where it must.
    if (has_gpus || !std::ranges::all_of(ours.memory_complexes, is_queue_limit)) {
      return complexes.error().with_remedy(remedy);
    }
    if (runs_ocs("9.0")) {
      findings.warn(
          "this host may not ask the qmaster, so a job's part here gets the limits of all its "
          "slots",
          remedy);
    }
    return {};
  }
  check_sensor(settings, *complexes, findings);
  for (const std::string& name : ours.memory_complexes) check_memory(name, *complexes, findings);
  return has_gpus ? check_gpus(ours.gpu_complex, devices, *complexes, findings) : Status();
}

}  // namespace pinfold::gridengine
