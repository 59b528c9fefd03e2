#include "execd_plugin/slurm/helper/background.h"

#include <poll.h>
#include <sys/file.h>

#include <csignal>

#include "base/file_lock.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "execd_plugin/slurm/note.h"
#include "helper/process.h"
#include "proc/timed_read.h"

namespace pinfold::slurm {
namespace {

Result<std::optional<Fd>> take_place_in_queue(const std::string& name, const Directory& notes) {
  Fd queue = TRY(open_lock_file(notes, name + ".queue"));
  if (flock(queue.get(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  return queue;
}

}  // namespace

Status start_in_background(const std::string& name, const job::Host& host, const Event& event) {
  if (!TRY(take_place_in_queue(name, TRY(notes_of(host))))) return {};
  std::vector<std::string> command{name, "--slurm-conf=" + event.slurm_conf, "--node=" + event.node,
                                   "--config=" + host.config().file,
                                   "--extra-interval=" + fixed(seconds(event.extra_interval), 3)};
  if (event.no_extra) command.emplace_back("--no-extra");
  return helper::start_and_forget(helper_command(std::move(command)));
}

Result<Fd> take_turn(const std::string& name, const Directory& notes) {
  Fd turn = TRY(open_lock_file(notes, name + ".lock"));
  TRY(lock_file(turn.get(), notes.path_of(name + ".lock")));
  return turn;
}

Result<std::optional<Fd>> await_turn(const std::string& name, const Directory& notes,
                                     Duration pause,
                                     const std::optional<proc::Identity>& while_alive) {
  const std::optional<Fd> place = TRY(take_place_in_queue(name, notes));
  if (!place) return std::nullopt;
  // The wait can be long, and must not hold up a shutdown.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const Fd ending = while_alive ? open_pidfd(while_alive->pid) : Fd();
  // Before Linux 5.3 there is no pidfd to wait on.
  const Duration step = while_alive && !ending ? std::chrono::milliseconds(250) : pause;
  for (const Duration end = uptime() + pause; uptime() < end;) {
    const bool has_ended = await(ending.get(), POLLIN, std::min(end, uptime() + step));
    if (has_ended || (while_alive && !proc::may_be_alive(*while_alive))) return std::nullopt;
  }
  return TRY(take_turn(name, notes));
}

Duration random_pause(Duration longest) {
  // The last digits of the uptime are random enough.
  const double part = static_cast<double>(uptime().count() % 1000003) / 1000003;
  return std::chrono::duration_cast<Duration>(longest * (1 + part) / 2);
}

}  // namespace pinfold::slurm
