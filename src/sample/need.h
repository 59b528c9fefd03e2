// How much memory a job has needed. docs/advice.md gives the method. All of this is pure.
#pragma once

#include <optional>
#include <string_view>

#include "base/json_fwd.h"
#include "cgroup/memory_reading.h"
#include "resource/usage.h"
#include "sample/sample.h"

namespace pinfold::sample {

struct Need {
  Bytes own;
  // Pages that the job has mapped, and that another cgroup pays for since it read them first.
  Bytes borrowed;
  // An older one makes the next step more careful, and no less safe.
  std::optional<cgroup::MemoryReading> last;

  [[nodiscard]] Bytes total() const { return own + borrowed; }
  friend bool operator==(const Need&, const Need&) = default;
};

// A reducer. It allows for the most that the job can have used since `need.last`.
[[nodiscard]] Need with_need(Need need, const Sample& sample);

struct FinalNeed {
  std::optional<Bytes> size;
  std::string_view doubt;  // the name of a Doubt, or empty
};

// What is known of a job at its end, besides its usage.
struct NeedAtEnd {
  Need so_far;
  std::optional<cgroup::MemoryReading> now;  // may be left unread for a job without samples
  bool is_short = false;
  bool marks_reused_pages = true;
  Bytes read_ahead;
};

[[nodiscard]] FinalNeed final_need(const NeedAtEnd& known, const Usage& usage);

void to_json(Json& json, const Need& need);
void from_json(const Json& json, Need& need);

}  // namespace pinfold::sample
