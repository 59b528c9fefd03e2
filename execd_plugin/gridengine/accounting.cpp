#include "execd_plugin/gridengine/accounting.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"
#include "execd_plugin/gridengine/settings.h"

namespace pinfold::gridengine {
namespace {

// These end, requeue or hold the job alone: 12 to 14 are about pe_stop and starting the epilog,
// 26 is an output file, 28 the working directory, and 38 too many groups.
constexpr std::array kHarmlessCodes{0, 12, 13, 14, 25, 26, 28, 30, 38};

bool is_credible(int code, const JobConfig& config, const ShepherdFiles& files) {
  if (!files.forked || std::ranges::count(kHarmlessCodes, code) > 0) return true;
  const bool before_job = !files.began_job && !files.usage;
  if (code == 7 || code == 8) return before_job && config.names_program("prolog");
  if (code == 9 || code == 10) return before_job && config.names_program("pe_start");
  // A code that was written while the job ran leaves no usage.
  return code == 15 && (before_job || files.usage) && config.names_program("epilog");
}

std::string first_line(std::string_view text) {
  constexpr size_t kLongest = 800;
  return printable(trim(text.substr(0, text.find('\n'))), kLongest);
}

std::optional<double> figure_of(const device::Usage& gpu, GpuFigure figure) {
  const device::Figures& figures = gpu.figures;
  switch (figure) {
    case GpuFigure::count:
      return 1;
    case GpuFigure::peak_memory_bytes:
      return figures.peak_memory ? std::optional<double>(figures.peak_memory->count) : std::nullopt;
    case GpuFigure::busy_seconds:
      return figures.busy ? std::optional(seconds(*figures.busy)) : std::nullopt;
    case GpuFigure::utilization_percent:
      return figures.mean_utilization;
    case GpuFigure::energy_joules:
      return gpu.energy_joules;
  }
  return std::nullopt;
}

// The sum over the job's cards; of utilisation, the mean.
std::optional<double> total_of(const std::vector<device::Usage>& gpus, GpuFigure figure) {
  double sum = 0;
  unsigned known = 0;
  for (const device::Usage& gpu : gpus) {
    const auto value = figure_of(gpu, figure);
    sum += value.value_or(0);
    known += value ? 1 : 0;
  }
  if (known == 0) return std::nullopt;
  return figure == GpuFigure::utilization_percent ? sum / known : sum;
}

}  // namespace

Exit ShepherdFiles::job_exit() const {
  if (!usage) return own.signal ? own : Exit{};
  Variables values = values_of(*usage);
  const int signal = parse_integer<int>(values["signal"]).value_or(0);
  if (signal > 0 && signal < NSIG) return {.signal = signal};
  const auto code = parse_integer<uint8_t>(values["exit_status"]);
  return code ? Exit{.code = *code} : Exit{};
}

FailCode fail_code_of(const JobConfig& config, const ShepherdFiles& files, bool out_of_memory,
                      const std::string& overrun) {
  if (out_of_memory) return {Failed::limit, overrun};
  if (files.own.signal) {
    return {Failed::after_start, concat("sge_shepherd died of signal ", *files.own.signal)};
  }
  const std::string reason = first_line(files.error);
  const std::string written = first_line(files.exit_status);
  const int code = parse_integer<int>(written).value_or(files.own.code.value_or(0));
  if (std::ranges::count(kHarmlessCodes, code) == 0 && !overrun.empty()) {
    // The site's procedures run within the job's limit, and the job may have left them no room.
    return {Failed::limit, overrun};
  }
  if (code == 0 && files.began_job && !files.usage) {
    return {Failed::after_start, "sge_shepherd did not record the job's end"};
  }
  if (is_credible(code, config, files)) return {static_cast<Failed>(code), reason};
  return {Failed::job,
          concat("the job failed with code ", code, ", which it may have written itself",
                 reason.empty() ? "" : ": ", reason)};
}

std::optional<std::string> usage_file(const JobConfig& config, const ShepherdFiles& files,
                                      Timestamp start, Timestamp end) {
  if (files.usage || !(files.began_job || files.own.signal)) return files.usage;
  const Exit exit = files.own.signal ? Exit{.signal = SIGKILL} : Exit{.code = 0};
  const auto moment = [&config](Timestamp time) {
    const auto since =
        std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch());
    return concat(config.is_ocs() ? since.count() : since.count() / 1'000'000);
  };
  Variables values{{"exit_status", concat(exit.shell_status())},
                   {"signal", concat(exit.signal.value_or(0))},
                   {"start_time", moment(start)},
                   {"end_time", moment(end)},
                   {"ru_wallclock", fixed(seconds(end - start), 0)}};
  for (const std::string_view key :
       words("wait_status ru_utime ru_stime ru_maxrss ru_ixrss ru_idrss ru_isrss ru_minflt "
             "ru_majflt ru_nswap ru_inblock ru_oublock ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw "
             "ru_nivcsw")) {
    values.emplace(key, "0");
  }
  return with_values("", values);
}

Variables whole_job_usage(const Variables& usage, const report::Report& report, const Usage& tasks,
                          const Settings& settings, bool takes_any_key) {
  Variables changes;
  const auto set_time = [&](const char* key, std::optional<Duration> all,
                            std::optional<Duration> part) {
    if (all) changes[key] = fixed(std::max(seconds(*all - part.value_or(Duration())), 0.0), 6);
  };
  const Usage& whole = report.usage;
  set_time("ru_utime", whole.user_time, tasks.user_time);
  set_time("ru_stime", whole.system_time, tasks.system_time);

  // The kernel's peak counts page cache, unless the limit has pressed that out. Samples can miss
  // the peak of a short job, of which sge_shepherd has at least the largest process.
  const auto peak =
      whole.limit_exceeded == true ? std::max(whole.peak_memory, whole.peak_held) : whole.peak_held;
  const auto largest = usage.find("ru_maxrss");
  if (peak && (largest == usage.end() ||
               parse_integer<uint64_t>(largest->second) < peak->count / kib(1).count)) {
    changes["ru_maxrss"] = concat(peak->count / kib(1).count);
  }

  const auto set_figure = [&](const std::string& key, GpuFigure figure) {
    if (const auto total = total_of(report.devices, figure)) changes[key] = fixed(*total, 0);
  };
  for (const auto& [key, figure] : settings.usage) set_figure(key, figure);
  if (!takes_any_key) return changes;
  for (const GpuFigure figure : all_gpu_figures()) set_figure(to_string(figure), figure);
  changes["rogue_count"] = concat(report.rogues.count);
  if (whole.oom_kills) changes["oom_kills"] = concat(*whole.oom_kills);
  return changes;
}

}  // namespace pinfold::gridengine
