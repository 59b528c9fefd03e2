// The file `pinfold_charged` in a parallel job's directory. It holds what the lines of the host's
// ended tasks have been charged, and its lock makes the tasks end one at a time.
#pragma once

#include "base/fd.h"
#include "base/result.h"
#include "execd_plugin/gridengine/host_share.h"
#include "execd_plugin/gridengine/spool.h"

namespace pinfold::gridengine {

class ChargeFile {
 public:
  // Waits for the lock, which is held for as long as the result lives.
  static Result<ChargeFile> lock(const Spool& job_directory);

  // Empty before the first save().
  [[nodiscard]] const Charged& charged() const { return charged_; }
  Status save(const Charged& charged);

 private:
  Fd file_;
  Charged charged_;
};

}  // namespace pinfold::gridengine
