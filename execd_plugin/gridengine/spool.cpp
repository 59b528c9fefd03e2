#include "execd_plugin/gridengine/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file_lock.h"
#include "base/text.h"
#include "execd_plugin/gridengine/as_admin.h"

namespace pinfold::gridengine {
namespace {

// More than sge_shepherd ever writes to the files that the user can fill.
constexpr size_t kLargestNote = 64 << 10;

}  // namespace

Result<AdminIds> regain_root() {
  const AdminIds admin{geteuid(), getegid()};
  if (setresuid(0, 0, 0) == 0 && setresgid(0, 0, 0) == 0) return admin;
  return os_error("become root").with_remedy("have root start sge_execd, which runs this program");
}

Result<Spool> Spool::open(const std::string& path, AdminIds admin) {
  const AsAdmin as_admin(admin);
  Spool spool;
  spool.directory_ = TRY(Directory::open(path));
  spool.admin_ = admin;
  return spool;
}

bool Spool::has(const std::string& name) const {
  const AsAdmin as_admin(admin_);
  return directory_.has(name);
}

Result<std::string> Spool::read(const std::string& name, size_t limit) const {
  const AsAdmin as_admin(admin_);
  return directory_.read(name, limit);
}

Status Spool::write(const std::string& name, std::string_view content) const {
  const AsAdmin as_admin(admin_);
  return directory_.replace(name, content, 0644);
}

Result<Fd> Spool::lock(const std::string& name) const {
  const AsAdmin as_admin(admin_);
  // Closed to the job's user, who could otherwise hold the lock.
  Fd file = TRY(directory_.open_file(name, O_RDWR | O_CREAT, 0600));
  // The holder may itself be waiting: for the host's lock, or five minutes for the qmaster.
  constexpr Duration kLongestTurn = std::chrono::minutes(10);
  TRY(lock_file(file.get(), directory_.path_of(name), {kLongestTurn}));
  return file;
}

ShepherdFiles Spool::shepherd_files(const Exit& own) const {
  return {.own = own,
          .forked = has("job_pid"),
          .began_job = has("addgrpid"),
          .usage = read("usage").or_unknown(),
          .exit_status = read("exit_status", kLargestNote).value_or(""),
          .error = read("error", kLargestNote).value_or("")};
}

Status Spool::write_at_end(const std::string& name, std::string_view content) const {
  if (write(name, content)) return {};
  for (const char* file : {"trace", "error", "exit_status"}) write(file, "").ignore();
  return write(name, content);
}

Status Spool::write_fail_code(const FailCode& code) const {
  Status explained = write_at_end("error", code.reason.empty() ? "" : code.reason + '\n');
  TRY(write_at_end("exit_status", concat(static_cast<int>(code.failed), '\n')));
  return explained;
}

}  // namespace pinfold::gridengine
