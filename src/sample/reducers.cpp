#include "sample/reducers.h"

namespace pinfold::sample {

Usage with_peaks(Usage usage, const Sample& sample) {
  // An empty job, before its first task, says nothing about what its tasks hold.
  if (sample.gauges.threads != 0U) usage.raise_peaks(sample.gauges);
  return usage;
}

}  // namespace pinfold::sample
