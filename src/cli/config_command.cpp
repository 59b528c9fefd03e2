#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "config/idle_gpus.h"
#include "proc/account.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

std::string idle_time(std::optional<Duration> setting) {
  const auto time = config::idle_time_in_force(setting);
  return time ? format_duration(*time) : "never";
}

Rows job_settings(const config::Rules& rules, config::Subject job) {
  // The user may be unknown on the host where the file is tried out.
  if (const auto account = proc::find_user(job.user)) {
    job.user = account->name;
    job.uid = account->uid;
  }
  const config::Rule* rule = rules.rule_for(job);
  const JobSettings settings = rules.settings_for(job);
  return {
      {"rule",
       rule == nullptr ? "none" : concat(rule - rules.list.data() + 1, ", on line ", rule->line)},
      {"mode", to_string(settings.mode.value_or(Mode::enforce))},
      {"swap", to_string(settings.swap.value_or(Bytes{}))},
      {"memory_margin", to_string(settings.memory_margin.value_or(Margin{}))},
      {"pids", settings.pids ? concat(*settings.pids) : "unlimited"},
      {"private", to_string(settings.private_areas.value_or(PrivateAreas{}))},
      {"oom_kills", to_string(settings.oom_kills.value_or(OomKills::process))},
      {"footer", settings.footer.value_or(false) ? "true" : "false"},
      {"idle_gpus_warn", idle_time(settings.idle_gpus_warn)},
      {"idle_gpus_end", idle_time(settings.idle_gpus_end)}};
}

}  // namespace

Result<int> config_command(Arguments arguments) {
  Parser parser(
      {"config [OPTION]... [KEY]",
       "Checks the configuration and shows the paths in force: file, cgroup_root, state_dir,\n"
       "spool_dir and agent_socket. If the options describe a job, it shows the rule and the\n"
       "settings which that job would get. With KEY, it prints that one value alone.",
       {"pinfold config --config ./pinfold.toml", "pinfold config spool_dir",
        "pinfold config --partition debug --user ada"},
       Operands::anywhere});
  config::Subject job;
  parser.option("queue", "NAME", "the job's queue", job.queue);
  parser.option("partition", "NAME", "the same, in Slurm's word", job.queue);
  parser.option("account", "NAME", "its account", job.account);
  parser.option("project", "NAME", "its project", job.project);
  parser.option("user", "NAME", "its user", job.user);
  const auto [config, keys] = TRY(parser.parse(arguments));
  Rows rows{{"file", config.file},
            {"cgroup_root", config.cgroup_root},
            {"state_dir", config.state_dir},
            {"spool_dir", config.spool_dir},
            {"agent_socket", config.agent_socket}};
  const bool has_job = !concat(job.queue, job.account, job.project, job.user).empty();
  if (keys.empty()) TRY(print(table(has_job ? job_settings(config.rules, job) : rows)));
  if (!keys.empty()) std::ranges::move(job_settings(config.rules, job), std::back_inserter(rows));
  for (const std::string& key : keys) {
    const auto row = std::ranges::find(rows, key, [](const auto& cells) { return cells[0]; });
    if (row == rows.end()) {
      return parser.misuse(concat(quote(key), " is not the key of a path or of a job setting"));
    }
    TRY(print(row->back() + '\n'));
  }
  return 0;
}

}  // namespace pinfold::cli
