#include "resource/job_id.h"

#include <cerrno>

#include "base/text.h"

namespace pinfold {

Result<JobId> JobId::parse(std::string_view text) {
  // Readers that keep JSON numbers as doubles would confuse larger ids.
  constexpr uint64_t kLargest = (uint64_t{1} << 53) - 1;
  const size_t point = text.find('.');
  const auto job = parse_integer<uint64_t>(text.substr(0, point));
  const auto task =
      parse_integer<uint64_t>(point == std::string_view::npos ? "1" : text.substr(point + 1));
  if (job && task && *job <= kLargest && *task <= kLargest) return JobId{*job, *task};
  return Error{concat(quote(text), " is not a job id"),
               "write JOB or JOB.TASK in whole numbers below 2^53, such as 42 or 42.7", EINVAL};
}

std::string to_string(const JobId& id) {
  return concat(id.job, '.', id.task);
}

std::optional<JobId> as_job_id(const std::string& name) {
  const auto id = JobId::parse(name).or_unknown();
  return id && to_string(*id) == name ? id : std::nullopt;
}

}  // namespace pinfold
