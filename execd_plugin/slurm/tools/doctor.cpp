// Slurm's settings, as scontrol and plugstack.conf have them.
#include "execd_plugin/slurm/tools/doctor.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "base/directory.h"
#include "base/fd.h"
#include "base/same_file.h"
#include "base/text.h"
#include "device/inventory.h"
#include "doctor/programs.h"
#include "execd_plugin/slurm/reply.h"
#include "execd_plugin/slurm/slurmd.h"
#include "execd_plugin/slurm/tools/private_dirs.h"
#include "helper/programs.h"
#include "proc/host.h"

namespace pinfold::slurm {
namespace {

using doctor::ask;
using doctor::check_guarded;
using doctor::Findings;
using doctor::running_since;

constexpr const char* kFetchedConf = "/run/slurm/conf/slurm.conf";
constexpr std::string_view kConfigOption = "config=";
constexpr std::string_view kFlags[] = {"best-effort", "no-comment", "no-extra", "with-publish"};
constexpr std::string_view kIntervalOption = "extra-interval=";
constexpr int kDeepestInclude = 4;

struct PluginLine {
  std::string file;
  bool required = false;
  std::string plugin;
  std::vector<std::string> options;
};

// Of "Name   = value".
std::string slurm_setting(std::string_view settings, std::string_view name) {
  const std::string_view rest = field(settings, name).value_or("");
  const std::string_view value = trim(rest.substr(rest.starts_with('=') ? 1 : 0));
  return value == "(null)" ? "" : std::string(value);
}

bool mentions(std::string_view value, std::string_view word) {
  return value.find(word) != std::string_view::npos;
}

bool has_gpus(std::string_view settings) {
  return mentions(slurm_setting(settings, "GresTypes"), "gpu");
}

bool only_watches(const Config& config) {
  return config.rules.only_mode() == Mode::watch;
}

std::string beside(const std::string& file, std::string_view path) {
  return path.starts_with('/') ? std::string(path) : concat(parent_path(file), '/', path);
}

std::vector<std::string> expand(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

void find_lines(const std::string& file, int depth, std::vector<PluginLine>& lines) {
  const std::string text = read_file(file).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = words(line.substr(0, line.find('#')));
    if (parts.size() < 2) continue;
    if (parts[0] == "include" && depth < kDeepestInclude) {
      for (const std::string& path : expand(beside(file, parts[1]))) {
        find_lines(path, depth + 1, lines);
      }
    } else if (base_name(parts[1]) == kPlugin) {
      lines.push_back(
          {file, parts[0] == "required", std::string(parts[1]), {parts.begin() + 2, parts.end()}});
    }
  }
}

// A bare name is looked for in each PluginDir.
std::optional<std::string> locate_plugin(const std::string& name, std::string_view directories) {
  for (const std::string_view directory : split(directories, ':')) {
    std::string path = name.starts_with('/') ? name : concat(directory, '/', name);
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return std::nullopt;
}

void check_options(const PluginLine& line, const Config& config, Findings& findings) {
  for (const std::string& option : line.options) {
    if (option.starts_with(kConfigOption)) {
      const std::string file = option.substr(kConfigOption.size());
      if (is_same_file(file, config.file)) continue;
      findings.warn(concat("the plugin reads ", printable(file), ", which these checks do not"),
                    concat("run 'pinfold doctor --config ", printable(file), '\''));
    } else if (option.starts_with(kIntervalOption)) {
      const auto interval = parse_duration(option.substr(kIntervalOption.size()));
      if (interval) continue;
      findings.fail(concat("extra-interval: ", interval.error().cause, ", so jobs drain the node"),
                    concat("fix it in ", line.file));
    } else if (option == "with-publish" && config.delivery.directory.empty()) {
      findings.warn("the plugin leaves summaries to 'pinfold publish', which gets no reports",
                    "set directory in the [delivery] table");
    } else if (std::ranges::count(kFlags, option) == 0) {
      findings.fail(concat("the plugin has no option ", quote(option), ", so jobs drain the node"),
                    concat("take it out of ", line.file));
    }
  }
}

// The file that this node's slurmd reads. scontrol names the controller's.
std::string local_conf(std::string_view settings, const std::optional<Slurmd>& slurmd) {
  const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
  if (slurmd && slurmd->options.fetches_conf) return kFetchedConf;
  if (slurmd && slurmd->options.conf_file.starts_with('/')) return slurmd->options.conf_file;
  if (const auto named = slurmd ? slurmd->variable("SLURM_CONF") : std::nullopt) {
    return is_same_file(*named, kFetchedConf) ? kFetchedConf : *named;
  }
  if (const char* named = getenv("SLURM_CONF")) return named;
  std::string controllers = slurm_setting(settings, "SLURM_CONF");
  for (const char* path : {controllers.c_str(), kFetchedConf, "/etc/slurm/slurm.conf"}) {
    if (exists(path)) return path;
  }
  return controllers;
}

// "22.05". Empty for a plugin of Pinfold 0.1.0, which does not say.
std::string release_of_plugin(const std::string& plugin) {
  const std::string label = concat("pinfold plugin for Slurm", '\0');
  const std::string bytes = read_file(plugin).value_or("");
  const size_t start = bytes.find(label);
  return start == std::string::npos ? "" : printable(bytes.substr(start + label.size(), 5));
}

Status check_release(const std::string& plugin, const std::optional<Slurmd>& slurmd,
                     Findings& findings) {
  const std::string built_for = release_of_plugin(plugin);
  if (built_for.empty()) return {};
  // "slurm 22.05.8".
  const std::string version = TRY(ask({slurmd ? slurmd->program : "scontrol", "-V"}));
  const std::string rpc = helper::program_path(kRpcProgram);
  if (!mentions(version, concat(' ', built_for, '.'))) {
    findings.fail(concat(plugin, " was built for Slurm ", built_for, ", and this node has ",
                         printable(trim(version))),
                  kBuildThePlugin);
  } else if (doctor::check_program(rpc, kBuildThePlugin, findings)) {
    const auto release = ask({rpc, "--slurm-release"});
    if (release && trim(*release) == built_for) return {};
    findings.fail(release ? concat(rpc, " was built for Slurm ", printable(trim(*release)))
                          : release.error().cause,
                  kBuildThePlugin);
  }
  return {};
}

Status check_plugin(const PluginLine& line, std::string_view settings,
                    const std::optional<Slurmd>& slurmd, Findings& findings) {
  const auto plugin = locate_plugin(line.plugin, slurm_setting(settings, "PluginDir"));
  if (!plugin) {
    findings.fail(concat(printable(line.plugin), " is missing"),
                  concat(kBuildThePlugin, "; or fix the path in ", line.file));
    return {};
  }
  if (check_guarded(*plugin, findings)) findings.ok(concat(line.file, " loads ", *plugin));
  return check_release(*plugin, slurmd, findings);
}

// slurmd keeps the plugins that it found at its start.
bool lacks_plugin(const Slurmd& slurmd) {
  const auto maps = read_file(concat("/proc/", slurmd.identity.pid, "/maps"));
  return maps && !mentions(*maps, kPlugin);
}

void check_line(const PluginLine& line, const Config& config, std::string_view settings,
                const std::optional<Slurmd>& slurmd, Findings& findings) {
  if (!line.required && !only_watches(config)) {
    findings.warn("the plugin is optional, so a job runs uncontained where it fails",
                  concat("write 'required' in ", line.file));
  }
  struct stat status {};
  const auto started = running_since("slurmd");
  // slurmd writes the files that it fetches after its start.
  const bool is_fetched = parent_path(line.file) == parent_path(kFetchedConf);
  if (is_fetched && slurmd && lacks_plugin(*slurmd)) {
    findings.fail("slurmd started before it fetched the plugin's line, so jobs run without Pinfold",
                  "restart slurmd");
  }
  if (started && !is_fetched && stat(line.file.c_str(), &status) == 0 &&
      status.st_mtime > std::chrono::system_clock::to_time_t(*started) + 1) {
    findings.warn(
        concat(line.file, " has changed since slurmd started"),
        "restart slurmd; it runs only the prologs and epilogs that it found at its start");
  }
  if (mentions(slurm_setting(settings, "SchedulerParameters"), "extra_constraints") &&
      std::ranges::count(line.options, "no-extra") == 0) {
    findings.warn("Slurm schedules by the node's Extra, to which Pinfold adds its zones",
                  concat("add no-extra to the plugin's line in ", line.file));
  }
}

// All are off unless cgroup.conf says otherwise.
void check_constraints(std::string_view settings, Findings& findings) {
  for (const auto& [key, what, matters] : {std::tuple{"ConstrainCores", "cores", true},
                                           {"ConstrainRAMSpace", "memory", true},
                                           {"ConstrainDevices", "GPUs", has_gpus(settings)}}) {
    if (!matters || slurm_setting(settings, key) != "no") continue;
    findings.warn(concat("nothing keeps a job to its own ", what),
                  concat("set ", key, "=yes in cgroup.conf"));
  }
}

void check_enforcement(std::string_view settings, Findings& findings) {
  const auto uses_cgroups = [&](std::string_view name) {
    return mentions(slurm_setting(settings, name), "cgroup");
  };
  if (uses_cgroups("TaskPlugin")) {
    findings.ok("Slurm makes the cgroups and sets the limits, and Pinfold observes them");
    check_constraints(settings, findings);
  } else if (uses_cgroups("ProctrackType") || uses_cgroups("JobAcctGatherType")) {
    findings.fail("Slurm makes cgroups but sets no limit in them, so nobody limits jobs",
                  "add task/cgroup to TaskPlugin in slurm.conf");
  } else {
    findings.ok("Slurm makes no cgroups, so Pinfold enforces its grants");
  }
  if (!mentions(slurm_setting(settings, "SelectTypeParameters"), "MEMORY")) {
    findings.warn("Slurm does not hand out memory, so jobs can together take more than there is",
                  "set SelectTypeParameters=CR_Core_Memory in slurm.conf");
  }
}

// A step cannot reach Pinfold's files if they lie in a directory of which each job has its own.
void check_private_dirs(const Config& config, std::string_view settings, const std::string& conf,
                        Findings& findings) {
  const std::string type =
      slurm_setting(settings, "JobContainerType") + slurm_setting(settings, "NamespaceType");
  if (!mentions(type, "tmpfs") && !mentions(type, "linux")) return;
  const bool is_yaml = mentions(type, "linux");
  const std::string file = beside(conf, is_yaml ? "namespace.yaml" : "job_container.conf");
  const std::string text = read_file(file).value_or("");
  for (const std::string& directory :
       is_yaml ? private_dirs_in_yaml(text) : private_dirs_in_conf(text)) {
    for (const std::string& path :
         {config.state_dir, config.file, helper::program_path("pinfold-slurm")}) {
      if (!path.starts_with(directory + '/')) continue;
      findings.fail(concat("each job has a ", printable(directory), " of its own, which hides ",
                           path, " from its steps"),
                    concat("move that out of ", printable(directory), ", or change ", file));
    }
  }
}

// A node that is not named after its host, or on slurmd's command line, goes unchecked.
Status check_gpus(const Config& config, const std::optional<Slurmd>& slurmd, Findings& findings) {
  const std::string host = proc::host_name();
  const bool is_named = slurmd && !slurmd->options.node.empty();
  const auto node = ask({"scontrol", "show", "node",
                         is_named ? slurmd->options.node : std::string(proc::short_name(host))});
  const auto lists_gpus = [](std::string_view word) {
    return word.starts_with("Gres=") && mentions(word, "gpu:");
  };
  if (node && std::ranges::any_of(words(*node), lists_gpus) &&
      TRY(device::inventory(config.devices, config.state_dir)).empty()) {
    findings.warn(
        concat("Slurm has GPUs here and Pinfold finds none, so a GPU job ",
               only_watches(config) ? "will drain the node once you enforce" : "drains the node"),
        "fix their driver, or name them under [devices] in pinfold.toml");
  }
  return {};
}

}  // namespace

Status check_setup(const Config& config, Findings& findings) {
  const std::string settings = TRY(ask({"scontrol", "show", "config"}));
  const std::string named = slurm_setting(settings, "PlugStackConfig");
  const std::optional<Slurmd> slurmd = find_slurmd();
  const std::string conf = local_conf(settings, slurmd);
  const std::string stack = beside(conf, named.empty() ? "plugstack.conf" : named);
  std::vector<PluginLine> lines;
  find_lines(stack, 0, lines);
  if (lines.empty()) {
    const bool is_built = access(helper::program_path(kRpcProgram).c_str(), F_OK) == 0;
    return Error{concat(stack, " does not load ", kPlugin),
                 concat(is_built ? "" : "run 'pinfold-build-slurm-plugin', ",
                        "add 'required <libdir>/pinfold/", kPlugin, "' to ",
                        conf == kFetchedConf ? "the controller's plugstack.conf" : "it",
                        ", and restart slurmd")};
  }
  if (lines.size() > 1) {
    findings.fail(concat(kPlugin, " is loaded ", lines.size(), " times"),
                  concat("keep one line, in ", lines.front().file));
  }
  TRY(check_plugin(lines.front(), settings, slurmd, findings));
  check_line(lines.front(), config, settings, slurmd, findings);
  check_options(lines.front(), config, findings);
  check_enforcement(settings, findings);
  check_private_dirs(config, settings, conf, findings);
  return has_gpus(settings) ? check_gpus(config, slurmd, findings) : Status();
}

}  // namespace pinfold::slurm
