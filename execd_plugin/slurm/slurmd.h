// The node's running slurmd, and how it was started.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proc/process.h"

namespace pinfold::slurm {

struct SlurmdOptions {
  std::string node;           // -N
  std::string conf_file;      // -f
  bool fetches_conf = false;  // --conf-server
  bool is_dynamic = false;    // -Z
  std::string node_conf;      // --conf, which describes a dynamic node
  bool only_prints = false;   // -C, -G and the like: it is no daemon
};

// From the words after the program's name.
[[nodiscard]] SlurmdOptions parse_slurmd_options(const std::vector<std::string_view>& arguments);

struct Slurmd {
  proc::Identity identity;
  std::string program;
  SlurmdOptions options;

  // Of the environment that it was started with.
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;
};

// The oldest that root runs, leaving out those that serve another node than `node`, if that is
// given. Only root can see them.
[[nodiscard]] std::optional<Slurmd> find_slurmd(std::string_view node = {});

}  // namespace pinfold::slurm
