// What jobs were given and did not use, as one amount that can be ranked.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "config/rates.h"
#include "report/read/hours.h"

namespace pinfold::accounting {

// For a site without rates, waste is in core-hours.
inline constexpr config::Prices kUsualWeights{
    .core_hour = 1, .gpu_hour = 16, .memory_gib_hour = 0.25};

struct WasteKind {
  const char* name;   // in JSON and CSV
  const char* words;  // for people
};
inline constexpr std::array<WasteKind, 4> kWasteKinds{{{"idle_cpus", "idle CPUs"},
                                                       {"idle_gpus", "idle GPUs"},
                                                       {"unused_memory", "memory far above need"},
                                                       {"failed_runs", "failed runs"}}};

struct Waste {
  struct Part {
    double amount = 0;
    // The report that has added most.
    double most = 0;
    std::string job;      // as the scheduler shows it
    std::string finding;  // "kept 1.0 of 64 CPUs busy for 2 d 0 h"
  };

  double given = 0;
  std::array<Part, kWasteKinds.size()> parts;

  // Counts `part` of the report.
  void add(const Entry& entry, const Hours& hours, const config::Prices& prices, double part);
  [[nodiscard]] double amount() const;
  // An index into `parts`.
  [[nodiscard]] size_t largest() const;
};

}  // namespace pinfold::accounting
