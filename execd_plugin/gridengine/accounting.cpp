#include "execd_plugin/gridengine/accounting.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"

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

}  // namespace pinfold::gridengine
