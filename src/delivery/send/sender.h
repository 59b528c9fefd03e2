// Emptying the outbox: oldest first, and a report is removed only after it has arrived.
#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "base/units.h"
#include "config/config.h"
#include "delivery/outbox.h"

namespace pinfold::delivery {

// Whether waiting reports are sent between refused ones, each of which may cost a hook's timeout.
enum class Fresh : bool { wait, go_first };

class Sender {
 public:
  explicit Sender(const Outbox& outbox) : outbox_(outbox) {}

  // Sends what waits, up to the first failure. A report that is refused is set aside, as is one
  // that has failed many times in a row while the target takes another.
  Status send_waiting(const Settings& settings);
  // Offers each report that was set aside once more, and returns the last failure.
  Status send_refused(const Settings& settings, Fresh fresh);

  [[nodiscard]] uint64_t delivered() const { return delivered_; }
  // How long to wait after send_waiting() has failed.
  [[nodiscard]] Duration pause(const Settings& settings) const;

 private:
  Status send_one(const Settings& settings, const ReportQueue& queue, const std::string& name);
  Status send_oldest(const Settings& settings, std::span<const std::string> names);
  Status offer_again(const Settings& settings, const std::string& name);

  const Outbox& outbox_;
  uint64_t delivered_ = 0;
  unsigned failures_ = 0;  // in a row
};

// The deliverer's life. Returns at once if there is one already, and else when nothing is to do.
Status serve(Config config);

}  // namespace pinfold::delivery
