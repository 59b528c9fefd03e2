#include "execd_plugin/slurm/slurmd.h"

#include <unistd.h>

#include <climits>

#include "base/directory.h"
#include "base/fd.h"
#include "base/text.h"
#include "proc/daemon.h"

namespace pinfold::slurm {
namespace {

std::optional<Slurmd> as_slurmd(pid_t pid) {
  // A user can give a setuid program any name, but cannot change which file it is.
  const std::string program = proc::program_of(pid);
  // Debian's is slurmd-wlm.
  const std::string name = base_name(program);
  if (name != "slurmd" && !name.starts_with("slurmd-")) return std::nullopt;
  const auto status = proc::status(pid);
  const auto identity = proc::identify(pid);
  if (!status || status->uid != 0 || !identity) return std::nullopt;
  const std::string line = read_file(concat("/proc/", pid, "/cmdline")).value_or("");
  const std::vector<std::string_view> command = split(line, '\0');
  if (command.empty()) return std::nullopt;
  return Slurmd{*identity, program, parse_slurmd_options({command.begin() + 1, command.end()})};
}

}  // namespace

SlurmdOptions parse_slurmd_options(const std::vector<std::string_view>& arguments) {
  constexpr std::string_view kTakeValue = "dfLnN";
  SlurmdOptions options;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string_view word = *next++;
    const auto value_from = [&](size_t start) {
      if (start < word.size()) return std::string(word.substr(start));
      return next == arguments.end() ? std::string() : std::string(*next++);
    };
    if (word == "--conf" || word.starts_with("--conf=")) {
      options.node_conf = value_from(std::string_view("--conf=").size());
    }
    if (word.starts_with("--conf-server")) options.fetches_conf = true;
    if (!word.starts_with('-') || word.starts_with("--")) continue;
    // What follows an F is a feature's name.
    for (size_t i = 1; i < word.size() && word[i] != 'F'; ++i) {
      if (word[i] == 'Z') options.is_dynamic = true;
      if (word[i] == 'C' || word[i] == 'G' || word[i] == 'V') options.only_prints = true;
      if (kTakeValue.find(word[i]) == std::string_view::npos) continue;
      const std::string value = value_from(i + 1);
      if (word[i] == 'N') options.node = value;
      if (word[i] == 'f') options.conf_file = value;
      break;
    }
  }
  return options;
}

std::optional<std::string> Slurmd::variable(std::string_view name) const {
  const std::vector<std::string> found = proc::variables_of(identity.pid, concat(name, '='));
  if (found.empty()) return std::nullopt;
  return found.front().substr(name.size() + 1);
}

std::optional<Slurmd> find_slurmd(std::string_view node) {
  std::optional<Slurmd> oldest;
  for (const pid_t pid : proc::all_pids()) {
    auto found = as_slurmd(pid);
    if (!found || found->options.only_prints) continue;
    if (!node.empty() && !found->options.node.empty() && found->options.node != node) continue;
    if (!oldest || found->identity.start_time < oldest->identity.start_time) oldest = found;
  }
  return oldest;
}

}  // namespace pinfold::slurm
