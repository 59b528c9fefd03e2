// Finds a job's processes among those on the devices, and says who they are.
//
// A process can make the reader of its command line or its start time wait for ever, and would then
// escape its account and its share. So those are read in a thread that can be left behind, and a
// process counts for its job even while nobody knows who it is. Only pinfold-devices has one.
#pragma once

#include <functional>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "device/identity.h"
#include "device/reading.h"

namespace pinfold::device {

// Unset for a process that has exited. The command line is read until the process has shown one.
[[nodiscard]] std::optional<Identity> read_identity(pid_t pid,
                                                    const std::optional<Identity>& known);

class Identifier {
 public:
  using ReadIdentity = std::function<decltype(read_identity)>;

  Identifier() = default;
  explicit Identifier(ReadIdentity read) : read_(std::move(read)) {}

  // `pids` are all of the job's, in ascending order.
  [[nodiscard]] Members identify(const std::vector<Reading>& readings,
                                 const std::vector<pid_t>& pids);

 private:
  ReadIdentity read_ = read_identity;
  Members known_;  // the last answer
  std::future<Members> pending_;
};

}  // namespace pinfold::device
