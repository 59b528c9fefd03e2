#include "delivery/send/target.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>

#include "base/directory.h"
#include "base/file_lock.h"
#include "base/text.h"
#include "hook/hook.h"
#include "proc/host.h"
#include "report/spool.h"

namespace pinfold::delivery {
namespace {

Status send_to_hook(const Settings& settings, const std::string& line) {
  const hook::Call call{
      .command = settings.hook, .input = line + '\n', .timeout = settings.timeout, .limit = 4096};
  const hook::Outcome outcome = TRY(hook::run(call));
  if (outcome.succeeded()) return {};
  Error error = hook::failure(call, outcome);
  if (outcome.code == EX_DATAERR) error.code = kRefusal;
  return error;
}

// A file a day for each host: a shared file system copes badly with one for each job.
std::string file_name() {
  const std::string now = format_timestamp(std::chrono::system_clock::now());
  return concat(host_in_file_names(), '.', now.substr(0, now.find('T')), ".jsonl");
}

Status send_to_directory(const std::string& path, const std::string& line) {
  const Directory directory = TRY(open_directory(path));
  const std::string name = file_name();
  const Fd file = TRY(directory.open_file(name, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK, 0640));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1) {
    return Error{concat(directory.path_of(name), " is a link, or is not a regular file"),
                 "move it away, and let no user write to that directory"};
  }
  // Only hosts of one name need the lock, and not every shared file system has locks.
  lock_file(file.get(), name).ignore();
  TRY(report::append_line(directory, name, file.get(), line));
  if (fdatasync(file.get()) != 0) return os_error("flush", name).during(path);
  return {};
}

}  // namespace

std::string host_in_file_names() {
  std::string host = printable(proc::host_name());
  std::ranges::replace(host, '/', '_');
  return host;
}

Result<Directory> open_directory(const std::string& path) {
  auto directory = Directory::open(path);
  if (directory) return directory;
  return directory.error().with_remedy("make it, or mount its file system");
}

Status send(const Settings& settings, const std::string& line) {
  return settings.hook.empty() ? send_to_directory(settings.directory, line)
                               : send_to_hook(settings, line);
}

}  // namespace pinfold::delivery
