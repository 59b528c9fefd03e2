#include "proc/oom_score.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"

namespace pinfold::proc {
namespace {

constexpr const char* kOomScore = "/proc/self/oom_score_adj";
// At -1000 a process of ours that leaks could never be killed, even alone at a cgroup's limit.
constexpr std::string_view kLastChoice = "-999";

// A process has one score. This is the one that it had before we lowered it, or else empty.
char score_at_start[sizeof "-1000\n"] = {};

}  // namespace

void become_last_oom_victim() {
  const Fd file(open(kOomScore, O_RDWR | O_CLOEXEC));
  const bool is_lowered = file && read(file.get(), score_at_start, sizeof score_at_start - 1) > 0 &&
                          std::string_view(score_at_start) != "-1000\n" &&
                          write(file.get(), kLastChoice.data(), kLastChoice.size()) > 0;
  if (!is_lowered) score_at_start[0] = '\0';
}

std::string_view oom_score_for_others() {
  // An execution daemon's immunity would leave a job at its limit with no process to kill.
  const std::string_view before = score_at_start;
  if (!before.empty()) return before.starts_with('-') ? "0" : before;
  return read_file(kOomScore).value_or("").starts_with('-') ? "0" : "";
}

bool restore_oom_score() {
  return score_at_start[0] == '\0' || set_oom_score(score_at_start);
}

bool set_oom_score(std::string_view score) {
  const Fd file(open(kOomScore, O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), score.data(), score.size()) > 0;
}

}  // namespace pinfold::proc
