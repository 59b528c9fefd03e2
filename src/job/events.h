// What happens to a job from outside, noted for its report. Nothing here is saved.
#pragma once

#include <optional>

#include "job/job.h"
#include "resource/outcome.h"

namespace pinfold::job {

// It counts unless another cause, or an OOM kill, came first.
void note_first_cause(Job& job, Outcome cause);

[[nodiscard]] bool was_ended_for_idle_gpus(const Job& job);

// Can be repeated. Returns whether anything has changed.
bool note_suspension(Job& job, bool is_suspended);
[[nodiscard]] std::optional<Duration> time_suspended(const Job& job);

}  // namespace pinfold::job
