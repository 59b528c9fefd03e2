#include "execd_plugin/slurm/tools/sessions.h"

#include "base/directory.h"
#include "base/text.h"
#include "execd_plugin/slurm/node_list.h"
#include "execd_plugin/slurm/slurmd.h"
#include "proc/host.h"

namespace pinfold::slurm {

Result<std::vector<Allocation>> allocations_of(const Config& /*config*/,
                                               const proc::Account& user) {
  std::vector<Allocation> allocations;
  const std::optional<Slurmd> slurmd = find_slurmd();
  if (!slurmd) return allocations;
  const std::string host = proc::host_name();
  const SlurmdOptions& options = slurmd->options;
  const std::string node =
      options.node.empty() ? std::string(proc::short_name(host)) : options.node;
  // The empty name keeps srun from naming the job after its command.
  std::vector<std::string> environment{
      concat("PATH=", parent_path(parent_path(slurmd->program)), "/bin:/usr/bin:/bin"),
      "SLURM_TIME_FORMAT=%s", "SLURM_JOB_NAME="};
  const auto conf = options.conf_file.empty() ? slurmd->variable("SLURM_CONF") : options.conf_file;
  if (conf) environment.push_back("SLURM_CONF=" + *conf);

  // A user chooses none of these fields.
  const std::string lines = TRY(hook::output_of(
      {.command = {"squeue", "--noheader", "--all", "--states=running,suspended",
                   concat("--user=", user.uid), "--nodelist=" + node, "--format=%A %S %N %t"},
       .environment = environment,
       .timeout = kLongestJobQuery}));
  for (const std::string_view line : split(lines, '\n')) {
    const auto cells = words(line);
    const auto job = cells.size() == 4 ? parse_integer<uint32_t>(cells[0]) : std::nullopt;
    if (!job) continue;
    const std::chrono::seconds start(parse_integer<uint32_t>(cells[1]).value_or(0));
    hook::Call task{
        .command = {"srun", concat("--jobid=", *job), "--nodelist=" + node, "--nodes=1",
                    "--ntasks=1", "--overlap", "--mpi=none", "--input=none", "/bin/true"},
        .environment = environment};
    allocations.push_back({{.job = *job},
                           Timestamp(start),
                           expand_nodes(cells[2]),
                           std::move(task),
                           cells[3] == "S"});
  }
  return allocations;
}

std::vector<std::string> session_variables(const JobId& id, const std::string& /*shown_id*/) {
  return {concat("SLURM_JOB_ID=", id.job)};
}

}  // namespace pinfold::slurm
