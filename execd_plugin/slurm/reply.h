// What pinfold-slurm answers the plugin, as the fields of a helper's reply.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "helper/reply.h"
#include "scratch/view.h"

namespace pinfold::slurm {

// The two are built together, for one release of Slurm.
inline constexpr const char* kPlugin = "spank_pinfold.so";
inline constexpr const char* kRpcProgram = "pinfold-slurm-rpc";
inline constexpr const char* kBuildThePlugin =
    "run 'pinfold-build-slurm-plugin', and restart slurmd";

// Slurm's number for a GPU, to what a runtime inside the fence calls that GPU.
using GpuNames = std::map<std::string, std::string>;

// No text in it holds a newline.
struct Reply {
  std::string leaf;  // the step's cgroup, to hand back at its end; empty if it was left alone
  std::vector<std::string> procs_files;  // files by which a process enters that cgroup
  std::map<std::string, std::string> environment;
  scratch::View private_view;
  std::map<std::string, GpuNames> gpu_variables;  // Slurm sets these, and the plugin translates
  // Of those, the ones that count only the GPUs in another variable, where that is set.
  std::map<std::string, std::string> gpu_filters;
  std::vector<std::string> for_user;
  std::vector<std::string> for_admin;

  // Tells the admin of a failure that stops nothing.
  void log(const Status& status);
  friend bool operator==(const Reply&, const Reply&) = default;
};

// The command line for an event and its options, without those that have no value after their "=".
[[nodiscard]] std::vector<std::string> helper_command(std::vector<std::string> words);

// Never empty.
[[nodiscard]] helper::Reply to_fields(const Reply& reply);
[[nodiscard]] Reply from_fields(const helper::Reply& fields);

}  // namespace pinfold::slurm
