// Our side of pinfold-slurm-rpc, the program that has libslurm. plugin/rpc.c describes the words.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"

namespace pinfold::slurm {

using RpcWords = std::map<std::string, std::string, std::less<>>;

[[nodiscard]] std::string text_in(const RpcWords& words, std::string_view name);
template <typename T = uint32_t>
[[nodiscard]] std::optional<T> number_in(const RpcWords& words, std::string_view name) {
  return parse_integer<T>(text_in(words, name));
}
// From seconds since 1970, where 0 is unknown.
[[nodiscard]] std::optional<Timestamp> time_in(const RpcWords& words, std::string_view name);

// One process serves all calls, so slurm.conf is read once. It dies with us.
class Rpc {
 public:
  // A failure to start it is the error of each call.
  explicit Rpc(const std::string& slurm_conf) : started_(start(slurm_conf)) {}
  Rpc(const Rpc&) = delete;
  Rpc& operator=(const Rpc&) = delete;
  ~Rpc();

  // The error says "cannot <action>". Its kind is `gone` for an unknown job or where the cluster
  // has no database, and else `master_silent`.
  Result<RpcWords> call(std::string_view action, const RpcWords& request) const;
  // The same for an answer that is a list, in which the word "record" begins each item.
  Result<std::vector<RpcWords>> list(std::string_view action, const RpcWords& request) const;

 private:
  Status start(const std::string& slurm_conf);
  // The first item has the words that come before any record.
  Result<std::vector<RpcWords>> exchange(const RpcWords& request) const;
  Result<std::vector<RpcWords>> ask(std::string_view action, const RpcWords& request) const;
  [[nodiscard]] Error last_words() const;

  pid_t pid_ = -1;
  Fd socket_;
  Fd errors_;
  Status started_;
};

}  // namespace pinfold::slurm
