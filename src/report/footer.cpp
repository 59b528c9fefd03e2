#include "report/footer.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "helper/process.h"
#include "helper/programs.h"
#include "report/options.h"
#include "report/summary.h"
#include "resource/host_count.h"

namespace pinfold::report {
namespace {

constexpr Duration kLongestAdvising = std::chrono::seconds(10);

std::string shown_id(const Report& report) {
  if (!report.origin) return to_string(report.id);
  if (const auto whole = whole_job_of(report.origin->id)) return concat(*whole);
  // `pinfold run` has numbered the job itself, and given it task 0.
  return report.origin->scheduler == kLocalScheduler ? to_string(report.id)
                                                     : printable(report.origin->id, 64);
}

void add_cpu_use(const Report& report, std::vector<std::string>& uses) {
  const auto used = report.cpu_time();
  const Duration running =
      report.wall_time.value_or(Duration{}) - report.suspended.value_or(Duration{});
  if (!used || running <= Duration::zero()) return;
  const std::string busy = fixed(seconds(*used) / seconds(running), 1);
  const auto asked = report.cpus_asked_for();
  uses.push_back(
      concat("kept ", busy, asked ? " of " + counted(*asked, cpu_word(report)) : " CPUs", " busy"));
}

void add_memory_use(const Report& report, std::vector<std::string>& uses) {
  const Usage& usage = report.usage;
  const auto peak = usage.peak_held ? usage.peak_held : usage.peak_memory;
  if (!peak) return;
  const auto limit = report.grant.memory;
  uses.push_back(
      concat("held up to ", *peak, limit ? concat(" of its ", *limit) : "", " of memory"));
}

void add_gpu_use(const Report& report, std::vector<std::string>& uses) {
  std::vector<std::string> means;
  for (const device::Usage& gpu : report.devices) {
    const auto& mean = gpu.figures.mean_utilization;
    if (gpu.granted && mean) means.push_back(fixed(*mean, 0) + '%');
  }
  if (means.empty()) return;
  uses.push_back(concat("kept ", counted(means.size(), "GPU"), ' ', join(means, ", "), " busy"));
}

}  // namespace

std::vector<std::string> footer_use(const Report& report) {
  std::vector<std::string> lines{
      concat("job ", shown_id(report), ' ', ending(report),
             report.wall_time ? " after " + format_duration(*report.wall_time) : "")};
  std::vector<std::string> uses;
  add_cpu_use(report, uses);
  add_memory_use(report, uses);
  add_gpu_use(report, uses);
  const std::string where =
      has_one_host(report.origin) ? "" : concat("on ", printable(report.node(), 64), " alone, ");
  if (!uses.empty()) lines.push_back(concat(where, "it ", join(uses, "; ")));
  return lines;
}

std::vector<std::string> footer_advice(const Report& report, bool may_advise) {
  const std::string command = concat("run 'pinfold report --job ", shown_id(report), '\'');
  if (!has_one_host(report.origin)) return {"for all its hosts, and for advice, " + command};
  std::vector<std::string> lines;
  if (may_advise) {
    auto reply = helper::call({helper::kToolsProgram, "advise"}, kLongestAdvising, encode(report));
    log::if_failed(reply, concat("job ", report.id, ": its footer has no advice"));
    for (const auto& [name, value] : std::move(reply).value_or({})) {
      if (name == helper::kValue) lines.push_back("advice: " + value);
    }
  }
  lines.push_back("for more, " + command);
  return lines;
}

std::vector<std::string> footer(const Report& report, bool may_advise) {
  std::vector<std::string> lines = footer_use(report);
  std::ranges::move(footer_advice(report, may_advise), std::back_inserter(lines));
  return lines;
}

}  // namespace pinfold::report
