// Our side of pinfold-slurm-rpc, the program that has libslurm. plugin/rpc.c describes the words.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace pinfold::slurm {

using RpcWords = std::map<std::string, std::string, std::less<>>;

// One process serves all calls, so slurm.conf is read once. It dies with us.
class Rpc {
 public:
  // A failure to start it is the error of each call.
  explicit Rpc(const std::string& slurm_conf) : started_(start(slurm_conf)) {}
  Rpc(const Rpc&) = delete;
  Rpc& operator=(const Rpc&) = delete;
  ~Rpc();

  // The error says "cannot <action>". Its kind is `gone` for an unknown job, else `master_silent`.
  Result<RpcWords> call(std::string_view action, const RpcWords& request) const;

 private:
  Status start(const std::string& slurm_conf);
  Result<RpcWords> exchange(const RpcWords& request) const;
  [[nodiscard]] Error last_words() const;

  pid_t pid_ = -1;
  Fd socket_;
  Fd errors_;
  Status started_;
};

}  // namespace pinfold::slurm
