// The reducer that makes a timeline. Its points begin one sample long. Whenever there would be too
// many, each two become one, which keeps their mean or their maximum.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "device/tally.h"
#include "resource/timeline.h"
#include "sample/sample.h"

namespace pinfold::sample {

// With so many, the report of a job without GPUs stays under 8 KiB.
inline constexpr size_t kMostPoints = 80;
// What a killed monitor can lose of a recording.
inline constexpr Duration kLongestUnsaved = std::chrono::seconds(10);

// One figure, point by point. It ends with the last point of which anything is known.
using Track = std::vector<device::Series>;

// Times are since the job's start.
struct Tracks {
  // The rate at which one of the kernel's totals grows.
  struct Rate {
    Track track;
    double total = 0;
    Duration counted_at{};
  };
  struct Gpu {
    Track utilization;
    Track memory;
  };

  Duration interval{};
  Duration until{};  // the last sample
  std::array<Rate, 6> rates;
  Track held;
  // It stands for the points that no sample falls in, since an idle job is seldom read.
  std::optional<Bytes> last_held;
  std::map<std::string, Gpu> gpus;

  [[nodiscard]] size_t points() const;
  // So many of the first points stay as they are, until the interval doubles.
  [[nodiscard]] size_t settled_points() const;
};

// `sample` was taken `age` after the job's start.
[[nodiscard]] Tracks with_sample(Tracks tracks, const Sample& sample, Duration age);
// A higher `peak` than the saved tracks have came just after their end. It is left out if they
// began late, since it may then be from before them.
[[nodiscard]] Tracks with_unsaved_peak(Tracks tracks, Bytes peak, Duration age);
// For saving only what is new. with_earlier() puts back the points that tail_of() has left out.
[[nodiscard]] Tracks tail_of(Tracks tracks, size_t left_out);
[[nodiscard]] Tracks with_earlier(Tracks tail, size_t left_out, Tracks earlier);
[[nodiscard]] Timeline timeline_of(const Tracks& tracks);

void to_json(Json& json, const Tracks& tracks);
void from_json(const Json& json, Tracks& tracks);

}  // namespace pinfold::sample
