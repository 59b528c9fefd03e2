// A request in the words of the job's own scheduler, ready to paste.
#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace pinfold::report {

// The options that have limited the job's memory. There is one without a name for a job whose
// scheduler's words are not known, and none for a job without a limit.
[[nodiscard]] std::vector<MemoryOption> memory_options(const Report& report);
// "--mem", "-l h_rss".
[[nodiscard]] std::string name_of(const Report& report, const MemoryOption& option);
// "--mem-per-cpu=2G". `each` is a whole number of MiB.
[[nodiscard]] std::string with_size(const Report& report, const MemoryOption& option, Bytes each);

// "--time=2:00:00".
[[nodiscard]] std::string time_option(const Report& report, Duration limit);

struct CpuOption {
  std::string text;  // "-pe smp 2"
  size_t cpus = 0;   // that this gives on one host, which can be more than were wanted
};
[[nodiscard]] CpuOption cpu_option(const Report& report, size_t wanted, size_t host_count);
// "slot", "CPU", "core" or "hardware thread".
[[nodiscard]] std::string_view cpu_word(const Report& report);

// "--nodes=2". Empty where the scheduler has no such option.
[[nodiscard]] std::string host_option(const Report& report, size_t host_count);

}  // namespace pinfold::report
