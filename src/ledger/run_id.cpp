#include "ledger/run_id.h"

#include <sys/random.h>

#include <chrono>
#include <cstdint>
#include <cstdio>

#include "base/system_calls.h"

namespace pinfold::ledger {

std::string new_run_id() {
  uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) {
    bits = (std::chrono::system_clock::now().time_since_epoch().count() + thread_id()) *
           0x9e3779b97f4a7c15;
  }
  char digits[13];
  std::snprintf(digits, sizeof digits, "%012llx", static_cast<unsigned long long>(bits >> 16));
  return digits;
}

}  // namespace pinfold::ledger
