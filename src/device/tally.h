// The arithmetic of accounting: adding up processes, and adding up time.
#pragma once

#include <optional>

#include "device/reading.h"
#include "device/usage.h"

namespace pinfold::device {

// A figure over time, of which some parts are unknown.
struct Series {
  std::optional<double> peak;
  double integral = 0;  // figure times seconds
  double seconds = 0;   // for which it was known

  void add(std::optional<double> figure, Duration span);
  void merge(const Series& other);
  [[nodiscard]] std::optional<double> mean() const;
};

[[nodiscard]] Figures figures_of(const Series& bytes, const Series& percent);

// What a set of processes uses of one device at one moment.
struct Load {
  size_t processes = 0;
  std::optional<Bytes> memory;  // the sum of the known ones; unset if none is
  std::optional<double> utilization;

  void add(const ProcessReading& process);
  // With 0 for the figures that `reading`, of which this is a part, shows to be 0.
  [[nodiscard]] Load or_idle(const Reading& reading) const;
};

// The use of one device by one process or set of processes, over time.
struct UseTally {
  // A tally must not say 0 for having seen the device idle, if the driver then had no figure for
  // the processes that came. So idle time is kept apart, and counts once any figure is known, or
  // if no process ever came.
  struct Part {
    Series used;
    double idle_seconds = 0;
    bool seen_idle = false;
    bool seen_unknown = false;

    void add(const Load& load, std::optional<double> figure, bool listed, Duration span);
    void merge(const Part& other);
    [[nodiscard]] Series series() const;
  };
  Part memory;
  Part utilization;

  // `load` is a part of `reading`, and stands for the `span` before it.
  void add(const Reading& reading, const Load& load, Duration span);
  void merge(const UseTally& other);
  [[nodiscard]] Figures figures() const;
};

// The energy that a card has used since `last_joules`, which is moved on. Without a counter, it is
// the power times `span`.
[[nodiscard]] std::optional<double> energy_since(std::optional<double>& last_joules,
                                                 const Reading& reading, Duration span);

}  // namespace pinfold::device
