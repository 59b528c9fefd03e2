#include "delivery/send/sender.h"

#include <poll.h>
#include <sys/inotify.h>

#include <algorithm>
#include <cerrno>

#include "base/log.h"
#include "base/text.h"
#include "delivery/deliverer.h"
#include "delivery/send/target.h"

namespace pinfold::delivery {
namespace {

using namespace std::chrono_literals;

// Failures in a row before the report itself is suspected: over eight minutes, by default.
constexpr unsigned kFailuresBeforeSuspicion = 10;
constexpr Duration kLongestPause = 5min;

// Wakes early if someone else, such as `pinfold deliver`, takes a report out.
void rest(const Outbox& outbox, Duration pause) {
  const Fd events(inotify_init1(IN_CLOEXEC));
  inotify_add_watch(events.get(), outbox.waiting.directory().path().c_str(),
                    IN_DELETE | IN_MOVED_FROM);
  if (!outbox.has_work().value_or(true)) return;
  static_cast<void>(await(events.get(), POLLIN, uptime() + pause));
}

// Its holder can try the target three times for one report.
Result<Fd> take_sender_role(const Outbox& outbox, const Settings& settings) {
  return take_role(outbox, Role::sender, std::max<Duration>(3 * settings.timeout, 1min));
}

// An admin who fixes the settings need not look for the deliverer.
void reload(Config& config) {
  const auto fresh = load_config(config.file);
  log::if_failed(fresh, "the deliverer keeps its old settings");
  if (fresh) config.delivery = fresh->delivery;
}

}  // namespace

Status Sender::send_one(const Settings& settings, const ReportQueue& queue,
                        const std::string& name) {
  const auto line = queue.read(name);
  if (!line && line.error().code == ENOENT) return {};
  if (!line && line.error().code == ENOTSUP) return Error{line.error().cause, {}, kRefusal};
  if (!line) return line.error();
  TRY(send(settings, *line));
  ++delivered_;
  return queue.remove(name);
}

Status Sender::send_oldest(const Settings& settings, std::span<const std::string> names) {
  Status sent = send_one(settings, outbox_.waiting, names.front());
  if (!sent && sent.error().code != kRefusal) {
    if (++failures_ < kFailuresBeforeSuspicion || names.size() == 1) return sent;
    // Only another report can tell a bad report from a target that is down. They take turns, since
    // the next may be bad too.
    const std::string& other =
        names[1 + (failures_ - kFailuresBeforeSuspicion) % (names.size() - 1)];
    if (!send_one(settings, outbox_.waiting, other)) return sent;
    sent = send_one(settings, outbox_.waiting, names.front());
  }
  failures_ = 0;
  log::if_failed(sent, concat("the report ", names.front(), " is set aside as refused"));
  return sent ? sent : outbox_.waiting.move(names.front(), outbox_.refused);
}

Status Sender::send_waiting(const Settings& settings) {
  const Fd role = TRY(take_sender_role(outbox_, settings));
  const std::vector<std::string> names = TRY(outbox_.waiting.names());
  Status sent;
  for (std::span left(names); sent && !left.empty(); left = left.subspan(1)) {
    sent = send_oldest(settings, left);
  }
  outbox_.note(sent);
  return sent;
}

Status Sender::offer_again(const Settings& settings, const std::string& name) {
  const Fd role = TRY(take_sender_role(outbox_, settings));
  const Status sent = send_one(settings, outbox_.refused, name);
  return sent ? sent : sent.error().during(name);
}

Status Sender::send_refused(const Settings& settings, Fresh fresh) {
  Status last;
  for (const std::string& name : TRY(outbox_.refused.names())) {
    if (fresh == Fresh::go_first) TRY(send_waiting(settings));
    if (Status sent = offer_again(settings, name); !sent) last = std::move(sent);
  }
  return last;
}

Duration Sender::pause(const Settings& settings) const {
  Duration pause = settings.retry_interval;
  for (unsigned i = 1; i < failures_ && pause < kLongestPause; ++i) pause *= 2;
  return std::min(pause, std::max(kLongestPause, settings.retry_interval));
}

Status serve(Config config) {
  const Outbox outbox = TRY(Outbox::open(config.spool_dir));
  Sender sender(outbox);
  const auto has_work = [&] {
    reload(config);
    return config.delivery.has_target() && outbox.has_work().value_or(false);
  };
  // The outer look comes after the role is given up: whoever saw it taken has started nobody.
  while (has_work()) {
    const auto role = take_role(outbox, Role::deliverer, 0s);
    if (!role) return role.error().code == EAGAIN ? Status() : role.error();
    do {
      if (!sender.send_waiting(config.delivery)) {
        rest(outbox, sender.pause(config.delivery));
      } else if (outbox.refused_are_due()) {
        TRY(outbox.postpone_refused());
        log::if_failed(sender.send_refused(config.delivery, Fresh::go_first),
                       "a report is still refused");
      }
    } while (has_work());
  }
  return {};
}

}  // namespace pinfold::delivery
