// A task's directory in execd's spool.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

#include "base/directory.h"
#include "base/result.h"
#include "execd_plugin/gridengine/accounting.h"

namespace pinfold::gridengine {

// The effective ids that execd starts a shepherd with: those of Grid Engine's admin user.
using AdminIds = std::pair<uid_t, gid_t>;

// Returns them, and makes this process root throughout.
Result<AdminIds> regain_root();

// Files are read and written as the admin user, since the spool may be on an NFS mount where root
// has no rights. They are replaced and never rewritten, so that what the job's user had been
// given, or still holds open, is no longer the file that execd reads.
class Spool {
 public:
  static Result<Spool> open(const std::string& path, AdminIds admin);

  [[nodiscard]] const std::string& path() const { return directory_.path(); }
  [[nodiscard]] AdminIds admin() const { return admin_; }

  [[nodiscard]] bool has(const std::string& name) const;
  Result<std::string> read(const std::string& name, size_t limit = kMaxFileSize) const;
  Status write(const std::string& name, std::string_view content) const;
  // Makes the file if it is missing, and waits for its lock.
  Result<Fd> lock(const std::string& name) const;

  [[nodiscard]] ShepherdFiles shepherd_files(const Exit& own) const;
  // After shepherd_files(). If there is no room, the files that the user could fill are emptied.
  Status write_at_end(const std::string& name, std::string_view content) const;
  // The last word to execd.
  Status write_fail_code(const FailCode& code) const;

 private:
  Directory directory_;
  AdminIds admin_;
};

}  // namespace pinfold::gridengine
