// The deliverer is a process that exists only while reports wait. This is how others start it, and
// how it makes sure of being the only one. send/sender.h has its work.
#pragma once

#include <string_view>

#include "base/fd.h"
#include "base/result.h"
#include "config/config.h"
#include "delivery/outbox.h"
#include "helper/disk_check.h"

namespace pinfold::delivery {

// Where a target is configured, puts the encoded report in the outbox.
Status enqueue(const Config& config, std::string_view line);

// What messages call it.
inline constexpr const char* kDirectoryName = "the delivery directory";
// Fails, after disk_timeout, only if that directory is set and hangs.
Status check_directory_answers(const Config& config, helper::Access access);

[[nodiscard]] bool has_deliverer(const Outbox& outbox);

// Starts a deliverer if a target is configured, the outbox has work and none runs. It is no child
// of the caller, who never waits for the target.
Status start_deliverer(const Config& config);

// Each is a byte of the outbox's lock file, so it can be asked about without being taken.
enum class Role {
  deliverer,  // for as long as it runs
  sender,     // for one pass over the outbox
};

// The role is the caller's while the result is open. EAGAIN: another has it, and has delivered
// nothing for `patience`.
Result<Fd> take_role(const Outbox& outbox, Role role, Duration patience);

}  // namespace pinfold::delivery
