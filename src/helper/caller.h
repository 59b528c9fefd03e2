// A helper's side of "helper/process.h": the process that started it, and waits for its reply.
#pragma once

#include "base/result.h"
#include "base/units.h"
#include "helper/reply.h"

namespace pinfold::helper {

class Caller {
 public:
  // Make it before opening anything.
  Caller();

  Status send(const Field& field) const;
  // Sends the rest of the reply, or the error, which it also returns.
  Status answer(const Result<Reply>& reply) const;

  // Waits until the uptime `deadline`, and returns early, with true, if the caller has gone.
  [[nodiscard]] bool has_gone_by(Duration deadline) const;

  // For a helper that outlives its caller. fork_away() goes on in a process that is no child of the
  // caller's. That process calls hang_up(), which sends the reply. Its work is needed even if the
  // caller has died meanwhile, so that cannot fail.
  static Status fork_away();
  void hang_up(const Reply& reply = {}) const;

 private:
  // A person, or a process of release 0.1.0, gives the helper no socket of its own. The fields then
  // go to a socket on standard input, or else to standard output. A value is sent without its name,
  // and the exit status takes the place of the last line.
  [[nodiscard]] bool has_own_socket() const;

  int fd_;
};

}  // namespace pinfold::helper
