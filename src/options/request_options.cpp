#include "options/request_options.h"

namespace pinfold::cli {
void add_request_options(Parser& parser, Request& request) {
  parser.option("cores", "N", "whole cores of the job's own", request.cores, parse_count);
  parser.option("threads", "N", "hardware threads of its own, which may split a core",
                request.threads, parse_count);
  parser.option("whole-nodes", "N", "whole NUMA nodes of its own", request.whole_nodes,
                parse_count);
  parser.option("cpus", "LIST", "these OS CPU numbers, chosen by a scheduler, even if in use",
                request.cpus, parse_cpus);
  parser.option("mems", "LIST", "these NUMA nodes, chosen by a scheduler", request.mems,
                parse_nodes);
  parser.option("mem", "SIZE", "memory limit, such as 512M or 1.5G", request.memory, parse_amount);
  parser.option("mem-by-node", "NODE=SIZE,...", "memory on each node, chosen by a scheduler",
                request.memory_by_node, parse_bytes_by_node);
  parser.option("swap", "SIZE", "swap on top of --mem (default: none)", request.swap, parse_size);
  parser.option("huge-pages", "PAGE=SIZE", "so much memory in huge pages of this size",
                [&](const std::string& text) { return add_huge_pages(request, text); });
  parser.option("pids", "N", "most processes and threads at once", request.pids, parse_count);
  parser.option("gpus", "N", "whole GPUs", [&](const std::string& text) {
    return text == "0" ? Status() : add_devices(request, "gpu=" + text);
  });
  parser.option("gpu-mem", "SIZE", "a share of one GPU", request.gpu_memory, parse_amount);
  parser.option("devices", "KIND=N", "whole devices of a kind that the site has named",
                [&](const std::string& text) { return add_devices(request, text); });
  parser.option("class", "CLASS", "dedicated, shared or reclaimed", request.job_class,
                parse_job_class);
  parser.option("pool", "NAME", "run in this pool of CPUs", request.pool);
  parser.option("policy", "POLICY", "none, best-effort, restricted or single-numa-node",
                request.policy, parse_policy);
  parser.option("strategy", "STRATEGY", "pack or spread", request.strategy, parse_strategy);
  parser.option("label", "KEY=VALUE", "a label for the ledger and the report",
                [&](const std::string& text) { return add_label(request, text); });
  parser.flag("best-effort", "run even if this host cannot enforce a limit", request.best_effort);
}

}  // namespace pinfold::cli
