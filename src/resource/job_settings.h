// How a site treats a job, apart from the resources that the job asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace pinfold {

// In watch mode a job is measured, and nothing is limited, bound, fenced or killed.
enum class Mode { enforce, watch };
// What an OOM kill ends.
enum class OomKills { process, job };

// The parts of the host of which a job has its own.
struct PrivateAreas {
  bool tmp = false;
  bool shm = false;
  bool ipc = false;

  [[nodiscard]] bool any() const { return tmp || shm || ipc; }
  [[nodiscard]] std::vector<std::string> names() const;
  Status add(std::string_view name);
  friend bool operator==(const PrivateAreas&, const PrivateAreas&) = default;
};

// What is added to a job's memory limit: a size, or a part of that limit.
struct Margin {
  Bytes size;
  unsigned percent = 0;

  [[nodiscard]] Bytes on(Bytes limit) const;
};

Result<Mode> parse_mode(std::string_view text);
Result<OomKills> parse_oom_kills(std::string_view text);
// "tmp,shm", or "none".
Result<PrivateAreas> parse_private_areas(std::string_view text);
// "10%" or "256M".
Result<Margin> parse_margin(std::string_view text);
[[nodiscard]] std::string to_string(Mode mode);
[[nodiscard]] std::string to_string(OomKills value);
[[nodiscard]] std::string to_string(const PrivateAreas& areas);
[[nodiscard]] std::string to_string(const Margin& margin);

struct JobSettings {
  std::optional<Mode> mode;
  std::optional<Bytes> swap;
  std::optional<Margin> memory_margin;
  std::optional<uint64_t> pids;
  std::optional<PrivateAreas> private_areas;
  std::optional<OomKills> oom_kills;
  std::optional<bool> footer;  // a few lines of use and advice at the end of the job's output
  // How long a job may leave its GPUs idle before its user is warned, and before it is ended.
  std::optional<Duration> idle_gpus_warn;
  std::optional<Duration> idle_gpus_end;

  // These settings, and those of `base` where these have none.
  [[nodiscard]] JobSettings over(const JobSettings& base) const;
};

}  // namespace pinfold
