#include "report/options.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::report {
namespace {

enum class Dialect { plain, pinfold, slurm, gridengine };

Dialect dialect_of(const Report& report) {
  const std::string_view scheduler = report.origin ? report.origin->scheduler : std::string_view();
  if (scheduler == "slurm") return Dialect::slurm;
  if (scheduler == "gridengine") return Dialect::gridengine;
  return scheduler == kLocalScheduler ? Dialect::pinfold : Dialect::plain;
}

std::string two_digits(int64_t number) {
  return concat(number < 10 ? "0" : "", number);
}

CpuOption slurm_cpu_option(const Requested& requested, size_t wanted, size_t host_count) {
  const size_t per_task = std::max(requested.cpus_per_task.value_or(1), 1U);
  const size_t tasks = std::max<size_t>(requested.cpus.value_or(0) / per_task, 1);
  if (per_task > 1 && wanted >= tasks) {
    const size_t each = (wanted + tasks - 1) / tasks;
    return {concat("--cpus-per-task=", each), each * tasks};
  }
  return {concat(host_count > 1 ? "--ntasks-per-node=" : "--ntasks=", wanted,
                 per_task > 1 ? " --cpus-per-task=1" : ""),
          wanted};
}

}  // namespace

std::vector<MemoryOption> memory_options(const Report& report) {
  if (!report.requested.memory_options.empty()) return report.requested.memory_options;
  if (!report.grant.memory) return {};
  const Dialect dialect = dialect_of(report);
  const bool has_mem = dialect == Dialect::slurm || dialect == Dialect::pinfold;
  return {{has_mem ? "mem" : "", *report.grant.memory - report.grant.memory_margin}};
}

std::string name_of(const Report& report, const MemoryOption& option) {
  return concat(dialect_of(report) == Dialect::gridengine ? "-l " : "--",
                printable(option.name, 64));
}

std::string with_size(const Report& report, const MemoryOption& option, Bytes each) {
  if (option.name.empty()) return to_string(each);
  const bool is_whole_gib = each.count % gib(1).count == 0;
  return concat(name_of(report, option), dialect_of(report) == Dialect::pinfold ? ' ' : '=',
                each.count / (is_whole_gib ? gib(1) : mib(1)).count, is_whole_gib ? 'G' : 'M');
}

std::string time_option(const Report& report, Duration limit) {
  const int64_t minutes = std::chrono::ceil<std::chrono::minutes>(limit).count();
  const std::string clock = concat(minutes / 60, ':', two_digits(minutes % 60), ":00");
  switch (dialect_of(report)) {
    case Dialect::slurm:
      return "--time=" + clock;
    case Dialect::gridengine:
      return "-l h_rt=" + clock;
    case Dialect::pinfold:
      return "--time " + clock;
    case Dialect::plain:
      break;
  }
  return format_duration(limit);
}

CpuOption cpu_option(const Report& report, size_t wanted, size_t host_count) {
  const Requested& requested = report.requested;
  const Dialect dialect = dialect_of(report);
  if (dialect == Dialect::slurm && requested.cpus_per_task) {
    return slurm_cpu_option(requested, wanted, host_count);
  }
  // Grid Engine would spread fewer slots over fewer hosts, in a way that only its settings tell.
  if (requested.parallel_environment && host_count == 1) {
    return {concat("-pe ", printable(*requested.parallel_environment, 64), ' ', wanted), wanted};
  }
  if (dialect == Dialect::pinfold) {
    return {concat(requested.counts_cores ? "--cores " : "--threads ", wanted), wanted};
  }
  return {concat(counted(wanted, cpu_word(report)), host_count > 1 ? " on each host" : ""), wanted};
}

std::string_view cpu_word(const Report& report) {
  if (report.requested.counts_cores) return "core";
  if (!report.requested.cpus) return "hardware thread";
  return dialect_of(report) == Dialect::gridengine ? "slot" : "CPU";
}

std::string host_option(const Report& report, size_t host_count) {
  return dialect_of(report) == Dialect::slurm ? concat("--nodes=", host_count) : "";
}

}  // namespace pinfold::report
