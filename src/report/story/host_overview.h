// One host's part of a job's page.
#pragma once

#include "report/read/whole.h"
#include "report/story/overview.h"

namespace pinfold::story {

[[nodiscard]] HostOverview host_overview(const report::Report& report,
                                         const accounting::Whole& whole);

// `where` follows the words for how it ended.
[[nodiscard]] Headline headline_of(const report::Report& report, const std::string& where = {});

// The mean number of CPUs that `used` kept busy, while the job was not suspended.
[[nodiscard]] std::optional<double> busy_cpus(std::optional<Duration> used,
                                              std::optional<Duration> wall,
                                              const accounting::Whole& whole);

// "held 6 GiB of 8 GiB".
[[nodiscard]] std::string held_text(std::optional<Bytes> held, std::optional<Bytes> limit);

}  // namespace pinfold::story
