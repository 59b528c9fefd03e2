#include "proc/oom_score.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"

namespace pinfold::proc {
namespace {

constexpr const char* kOomScore = "/proc/self/oom_score_adj";

}  // namespace

bool has_negative_oom_score() {
  return read_file(kOomScore).value_or("").starts_with('-');
}

bool set_oom_score(std::string_view score) {
  const Fd file(open(kOomScore, O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), score.data(), score.size()) > 0;
}

}  // namespace pinfold::proc
