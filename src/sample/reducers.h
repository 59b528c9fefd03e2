// Reducers turn a run's samples into the figures of its report.
//
// A reducer takes its result so far and the next sample, and returns the new result. It has no
// effects and no state of its own. So its caller can compare two results to see whether there is
// anything to save, and another process can continue from a saved one.
#pragma once

#include "resource/usage.h"
#include "sample/sample.h"

namespace pinfold::sample {

// `usage`, with each peak raised to the sample's value where that is higher.
[[nodiscard]] Usage with_peaks(Usage usage, const Sample& sample);

}  // namespace pinfold::sample
