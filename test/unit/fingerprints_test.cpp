#include "report/read/fingerprints.h"

#include <gtest/gtest.h>

namespace pinfold::accounting {
namespace {

TEST(Fingerprints, KnowEachPrintAgainAfterGrowing) {
  Fingerprints seen;
  for (const bool is_new : {true, false}) {
    // Many of these share a slot, and the first is the value of a free one.
    for (size_t i = 0; i < 2500; ++i) ASSERT_EQ(seen.insert({i / 50, i % 50}), is_new) << i;
  }
}

}  // namespace
}  // namespace pinfold::accounting
