// libFuzzer's entry points. FUZZ_TARGET names the target, and without it they are listed. Its seeds
// are written to the directory FUZZ_CORPUS, if that is set.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/text.h"
#include "test/fuzz/target.h"

namespace {

pinfold::fuzz::Target choose_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  for (pinfold::fuzz::Target& target : pinfold::fuzz::all_targets()) {
    if (name != nullptr && target.name == name) return std::move(target);
    if (name == nullptr) std::puts(target.name.c_str());
  }
  if (name != nullptr) std::fprintf(stderr, "no target is called '%s'\n", name);
  std::exit(name == nullptr ? 0 : 2);
}

const pinfold::fuzz::Target& chosen() {
  static const pinfold::fuzz::Target target = choose_target();
  return target;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* corpus = std::getenv("FUZZ_CORPUS");
  int number = 0;
  for (const std::string& seed : chosen().seeds) {
    if (corpus != nullptr) std::ofstream(pinfold::concat(corpus, "/seed-", ++number)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen().run({reinterpret_cast<const char*>(data), size});
  return 0;
}
