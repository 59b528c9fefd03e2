// The reducer that finds the programs which used the most.
#pragma once

#include <vector>

#include "resource/timeline.h"
#include "sample/sample.h"

namespace pinfold::sample {

// `sample` was taken `age` after the job's start. However many names a job goes through, the
// result keeps a few dozen.
[[nodiscard]] std::vector<Program> with_programs(std::vector<Program> programs,
                                                 const Sample& sample, Duration age);

// The leaders by CPU time and by memory, taken in turns, and then sorted by CPU time.
[[nodiscard]] std::vector<Program> leading_programs(std::vector<Program> programs, size_t count);

}  // namespace pinfold::sample
