#include "job/site_settings.h"

#include <unistd.h>

#include "config/idle_gpus.h"

namespace pinfold::job {
namespace {

void add_limits(const JobSettings& settings, Terms& terms) {
  Request& request = terms.request;
  if (!request.pids) request.pids = settings.pids;
  std::optional<Bytes> limit = request.memory;
  if (!limit && !request.memory_by_node.empty()) limit = total_of(request.memory_by_node);
  // Both count from the memory limit.
  if (!limit) return;
  if (!request.swap && settings.swap > Bytes{}) request.swap = settings.swap;
  terms.memory_margin = settings.memory_margin.value_or(Margin{}).on(*limit);
  if (terms.memory_margin > Bytes{}) request.memory = *limit + terms.memory_margin;
}

}  // namespace

Grant Terms::added_to(Grant placed) const {
  placed.mode = mode;
  placed.memory_margin = memory_margin;
  placed.private_areas = private_areas;
  placed.oom_kills = oom_kills;
  return placed;
}

Result<Terms> terms_of(const Config& config, const Launch& launch, const ledger::Record& record) {
  const JobSettings settings = launch.settings.over(
      config.rules.settings_for(config::Subject::of(record.labels, *record.user, *record.uid)));
  Terms terms{.request = launch.request,
              .mode = settings.mode.value_or(Mode::enforce),
              .oom_kills = settings.oom_kills.value_or(OomKills::process),
              .footer = settings.footer.value_or(false),
              .idle_gpus_warn = config::idle_time_in_force(settings.idle_gpus_warn),
              .idle_gpus_end = config::idle_time_in_force(settings.idle_gpus_end)};
  if (!launch.scheduler_cgroup) add_limits(settings, terms);

  const PrivateAreas areas = settings.private_areas.value_or(PrivateAreas{});
  if (!areas.any() || terms.mode == Mode::watch) return terms;
  terms.lacks_private_areas = geteuid() != 0;
  if (!terms.lacks_private_areas) terms.private_areas = areas;
  if (!terms.lacks_private_areas || launch.request.best_effort) return terms;
  return make_error(ErrorKind::unenforceable, concat("only root can give a job a private ", areas),
                    "run as root, or run without it by giving --private none or --best-effort");
}

}  // namespace pinfold::job
