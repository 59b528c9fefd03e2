#include "execd_plugin/gridengine/execd_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "execd_plugin/gridengine/as_admin.h"
#include "execd_plugin/gridengine/dialect.h"

namespace pinfold::gridengine {
namespace {

constexpr uint64_t kLongestTail = 256 << 10;

uint64_t size_of(const std::string& path, AdminIds admin) {
  const AsAdmin as_admin(admin);
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

}  // namespace

std::optional<Outcome> limit_named_in(std::string_view lines, const JobId& id) {
  constexpr std::string_view kWarning = "|W|job ";
  for (const std::string_view line : split(lines, '\n')) {
    const size_t found = line.find(kWarning);
    if (found == std::string_view::npos) continue;
    std::string_view words = line.substr(found + kWarning.size());
    // Some releases leave out the task.
    const std::string_view job = take_word(words);
    if (job != to_string(id) && job != concat(id.job)) continue;
    if (words.starts_with("exceeded hard wallclock") ||
        words.starts_with("exceeded soft wallclock")) {
      return Outcome::timeout;
    }
    if (words.starts_with("exceeds job hard limit \"")) {
      return is_queue_limit(split(words, '"')[1]) ? Outcome::oom : Outcome::failed;
    }
  }
  return std::nullopt;
}

ExecdLog::ExecdLog(const Spool& spool, const std::string& job_directory)
    : path_(parent_path(parent_path(job_directory)) + "/messages"),
      admin_(spool.admin()),
      start_(size_of(path_, admin_)) {}

std::optional<Outcome> ExecdLog::limit_reached_by(const JobId& id) const {
  const uint64_t size = size_of(path_, admin_);
  // A file that has shrunk was rotated.
  const uint64_t length = std::min(size < start_ ? size : size - start_, kLongestTail);
  const AsAdmin as_admin(admin_);
  const Fd file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string tail(length, '\0');
  const ssize_t count = pread(file.get(), tail.data(), length, static_cast<off_t>(size - length));
  tail.resize(std::max<ssize_t>(count, 0));
  return limit_named_in(tail, id);
}

}  // namespace pinfold::gridengine
