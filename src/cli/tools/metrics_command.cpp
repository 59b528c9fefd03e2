#include "cli/commands.h"
#include "status/gpu_feed.h"
#include "status/series.h"
#include "terminal/output.h"

namespace pinfold::cli {

Result<int> metrics_command(Arguments arguments) {
  Parser parser({"metrics [OPTION]...",
                 "Prints the figures of this host's jobs, devices and NUMA nodes for Prometheus.\n"
                 "It needs no agent. The agent serves the same at metrics_address.",
                 {"pinfold metrics | grep 'jobid=\"42\"'",
                  "pinfold metrics --output /var/lib/prometheus/node-exporter/pinfold.prom"}});
  std::string output;
  parser.option("output", "FILE", "replace this file at once, for a collector that reads it",
                output);
  const auto host = TRY(job::Host::open(TRY(parser.parse(arguments)).config));

  const auto readings = status::read_gpus_once(host->config());
  const status::Snapshot snapshot = status::take_snapshot(*host, readings);
  for (const std::string& trouble : snapshot.troubles()) say(trouble);
  const std::string page = status::series_of(snapshot);
  if (output.empty()) {
    TRY(print(page));
  } else {
    TRY(TRY(Directory::open(parent_path(output))).replace(base_name(output), page, 0644));
  }
  return 0;
}

}  // namespace pinfold::cli
