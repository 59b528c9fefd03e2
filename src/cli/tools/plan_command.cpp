#include "base/json.h"
#include "cli/commands.h"
#include "cli/tools/machine_option.h"
#include "options/request_options.h"
#include "placement/explain.h"
#include "placement/place.h"
#include "placement/ranking.h"
#include "status/machine_picture.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

constexpr int kExitRefused = 1;

struct Plan {
  Request request;
  std::optional<unsigned> count;
  bool json = false;
};

Result<int> place_jobs(const job::HostResources& machine, const Plan& plan) {
  const placement::FreeResources start{machine.topology, machine.site, machine.bookings};
  Bookings bookings = machine.bookings;
  const placement::FreeResources now{machine.topology, machine.site, bookings};
  std::vector<std::string> last_reasons;
  int status = 0;
  for (unsigned job = 1; job <= plan.count.value_or(1); ++job) {
    const auto grant = placement::place(machine.topology, machine.site, bookings, plan.request);
    if (!grant) {
      TRY(print(plan.json ? dump({{"refused", grant.error().text()}}) + '\n'
                          : concat("job ", job, " is refused: ", grant.error().text(), '\n')));
      status = kExitRefused;
      break;
    }
    if (plan.json) {
      TRY(print(dump(*grant) + '\n'));
    } else {
      std::string text = concat("job ", job, ": ", placement::describe(*grant), '\n');
      const std::vector<std::string> reasons = placement::explain(now, plan.request, *grant);
      if (reasons != last_reasons) text += concat("  ", join(reasons, "\n  "), '\n');
      last_reasons = reasons;
      TRY(print(text));
    }
    bookings.add(*grant);
  }
  if (!plan.json) TRY(print('\n' + status::machine_picture(start, now, plan.request.pool)));
  return status;
}

Result<int> rank_hosts(const std::vector<std::string>& files, const Site& site, const Plan& plan) {
  std::vector<placement::Zones> hosts;
  hosts.reserve(files.size());
  for (const std::string& file : files) hosts.push_back(TRY(placement::read_zones(file)));
  const auto fits = TRY(placement::rank_hosts(hosts, site, plan.request));

  std::string lines;
  Rows rows{{"RANK", "HOST", "FILE", "FREE CPUS", "PLACEMENT"}};
  for (const auto& [host, used, free_cpus] : fits) {
    Json line{{"host", hosts[host].host}, {"file", files[host]}, {"free_cpus", free_cpus}};
    std::string verdict;
    if (used) {
      line["rank"] = rows.size();
      line["nodes"] = used->nodes;
      verdict = used->nodes.empty() ? "in the shared pool"
                : used->nodes.size() == 1
                    ? concat("node ", used->nodes)
                    : concat("nodes ", used->nodes, ", at most ", used->farthest, " apart");
    } else {
      line["refused"] = used.error().cause;
      verdict = "refused: " + used.error().cause;
    }
    lines += dump(line) + '\n';
    rows.push_back({used ? concat(rows.size()) : "-", printable(hosts[host].host.value_or("-")),
                    printable(files[host]), concat(free_cpus), verdict});
  }
  TRY(print(plan.json ? lines : table(rows)));
  return fits.front().footprint ? 0 : kExitRefused;
}

}  // namespace

Result<int> plan_command(Arguments arguments) {
  Parser parser(
      {"plan [OPTION]... [ZONES_FILE]...",
       "Shows where a job would be placed and why, and changes nothing. Given the saved output of\n"
       "'pinfold zones --json' from several hosts, ranks them for the job instead.\n"
       "The exit status is 1 if a job is refused, or if no host can take it.",
       {"pinfold plan --cores 8 --mem 32G --gpus 1",
        "pinfold plan --topology 'pack:2 numa:2 core:4 pu:2' --count 3 --cores 3",
        "pinfold plan --cores 8 --mem 32G zones/*.json"},
       Operands::anywhere});
  Plan plan;
  MachineOption machine(parser);
  parser.option("count", "N", "place so many such jobs, one after another", plan.count,
                parse_count);
  parser.flag("json", "print a line of JSON for each job or host", plan.json);
  add_request_options(parser, plan.request);
  const auto [config, files] = TRY(parser.parse(arguments));

  if (files.empty()) return place_jobs(TRY(machine.resources(config)), plan);
  if (plan.count || !machine.is_this_host()) {
    return parser.misuse(concat("a zones file such as ", quote(files.front()),
                                " cannot go with --count or --topology"));
  }
  return rank_hosts(files, config.site, plan);
}

}  // namespace pinfold::cli
