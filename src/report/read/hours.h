// What a job was given and what it left idle, in hours.
#pragma once

#include <array>
#include <optional>

#include "report/read/entry.h"

namespace pinfold::accounting {

// A sum is that of the known figures, and unknown if none is.
inline void add_known(std::optional<double>& sum, std::optional<double> more, double part = 1) {
  if (more) sum = sum.value_or(0) + *more * part;
}

struct Hours {
  std::optional<double> core;  // granted CPUs by wall time; for a floating job, its CPU time
  std::optional<double> cpu;   // used
  std::optional<double> idle_core;
  std::optional<double> gpu;
  std::optional<double> idle_gpu;
  std::optional<double> memory_gib;       // the limit by wall time
  std::optional<double> idle_memory_gib;  // the part of it above the peak
  // These three leave out the time in which the job was suspended.
  std::optional<double> requested_cpu;      // the CPUs that it asked for, by wall time
  std::optional<double> wasted_cpu;         // the part of that which it did not use
  std::optional<double> wasted_memory_gib;  // the part of its limit above its need

  [[nodiscard]] static Hours of(const Entry& entry);
  void add(const Hours& other, double part = 1);
};

struct HoursField {
  const char* name;  // in JSON and CSV
  std::optional<double> Hours::*member;
};
// In a report's CSV, the command comes after so many.
inline constexpr size_t kFirstHoursFields = 7;
inline constexpr std::array<HoursField, 10> kHoursFields{{
    {"core_hours", &Hours::core},
    {"cpu_hours", &Hours::cpu},
    {"idle_core_hours", &Hours::idle_core},
    {"gpu_hours", &Hours::gpu},
    {"idle_gpu_hours", &Hours::idle_gpu},
    {"memory_gib_hours", &Hours::memory_gib},
    {"idle_memory_gib_hours", &Hours::idle_memory_gib},
    {"requested_cpu_hours", &Hours::requested_cpu},
    {"wasted_cpu_hours", &Hours::wasted_cpu},
    {"wasted_memory_gib_hours", &Hours::wasted_memory_gib},
}};

}  // namespace pinfold::accounting
