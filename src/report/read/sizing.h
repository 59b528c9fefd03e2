// How much to ask for, in amounts that a person would type.
#pragma once

#include <optional>

#include "report/report.h"

namespace pinfold::accounting {

// What is added to a measured need, for a next run that differs a little.
inline constexpr double kMargin = 1.2;
// Advise asking for less only if this part of the request, or less, is enough.
inline constexpr double kWorthReducing = 2.0 / 3;

// The next of 1, 2, 3, 4, 6, 8, 12 ... MiB, and whole GiB above that.
[[nodiscard]] Bytes round_up(double size);
// The next of 10, 20, 30 and 60 minutes, and whole hours above that.
[[nodiscard]] Duration round_up(Duration span);

// For a report without that figure, all that the job had in memory.
[[nodiscard]] std::optional<Bytes> memory_needed(const report::Report& report);
// Whether that figure is the need itself, and not only an upper bound.
[[nodiscard]] bool is_need_measured(const report::Report& report);
// The lowest of its memory options, or 0 if it has none.
[[nodiscard]] Bytes memory_request(const report::Report& report);
// The limit to ask for on a host, before rounding.
[[nodiscard]] Bytes with_margin(Bytes needed);

// The same for CPUs, of which `busy` were in use on average, and `peak` at one time.
[[nodiscard]] size_t enough_cpus(double busy, std::optional<double> peak);

}  // namespace pinfold::accounting
