// The events that concern the node as a whole.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/master.h"
#include "execd_plugin/slurm/note.h"
#include "helper/process.h"
#include "proc/host.h"
#include "status/host.h"

namespace pinfold::slurm {
namespace {

Status run_later(const char* name, const job::Host& host, const Event& event) {
  std::vector<std::string> command{name, "--slurm-conf=" + event.slurm_conf, "--node=" + event.node,
                                   "--config=" + host.config().file};
  if (event.no_extra) command.emplace_back("--no-extra");
  return helper::start_and_forget(helper_command(std::move(command)));
}

// slurmd tells its plugins the node's name only in a prolog or an epilog.
std::string node_name(const Event& event) {
  if (!event.node.empty()) return event.node;
  const std::string host = proc::host_name();
  return host.substr(0, host.find('.'));
}

bool is_over(const Master& master, const job::Host& host, const Directory& notes, uint32_t job) {
  const auto note = load_note(notes, job);
  if (note && note->boot_id != host.boot_id()) return true;
  const auto facts = master.job(job);
  return facts ? facts->closed && !facts->completing : facts.failed_as(ErrorKind::gone);
}

// Publishers take turns, so that the last word is the newest. Unset if one is already waiting for
// its turn: it will see all that we would.
Result<std::optional<Fd>> await_turn(const Directory& notes) {
  const Fd queue = TRY(notes.open_file("queue.lock", O_RDWR | O_CREAT));
  if (flock(queue.get(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  Fd turn = TRY(notes.open_file("publish.lock", O_RDWR | O_CREAT));
  TRY(lock_file(turn.get(), notes.path_of("publish.lock")));
  return turn;
}

Status publish_zones(const Master& master, const job::Host& host, const Event& event) {
  const std::optional<Fd> turn = TRY(await_turn(TRY(notes_of(host))));
  if (!turn) return {};
  const placement::Zones zones = TRY(status::zones_of_host(host.config()));
  const std::string before = TRY(master.node(node_name(event))).extra;
  const std::string after = TRY(put_beside(before, compact(zones)));
  return after == before ? Status() : master.set_extra(node_name(event), after);
}

}  // namespace

Result<Reply> node_up(const job::Host& host, const Event& event) {
  TRY(run_later("sweep", host, event));
  return Reply{};
}

Result<Reply> sweep(const job::Host& host, const Event& event) {
  const Master master(event.slurm_conf);
  const Directory notes = TRY(notes_of(host));
  for (const std::string& name : TRY(notes.list())) {
    const size_t prefix = name.starts_with(kRefusalPrefix) ? kRefusalPrefix.size() : 0;
    const auto job = parse_integer<uint32_t>(name.substr(prefix));
    if (!job || !is_over(master, host, notes, *job)) continue;
    TRY(notes.remove_file(relay_name(*job)));
    TRY(notes.remove_file(name));
  }
  job::recover_and_log(host);
  if (!event.no_extra) TRY(publish_zones(master, host, event));
  return Reply{};
}

Result<Reply> publish(const job::Host& host, const Event& event) {
  TRY(publish_zones(Master(event.slurm_conf), host, event));
  return Reply{};
}

void publish_later(const job::Host& host, const Event& event) {
  if (event.no_extra) return;
  log::if_failed(run_later("publish", host, event), "the node's Extra is not brought up to date");
}

Status leave_job_cgroups(const job::Host& host) {
  TRY(host.prepare_shared_root());
  return host.move_to_supervisors();
}

bool drains_node(ErrorKind kind) {
  switch (kind) {
    // These are about one job. Slurm removes a job's cgroup when the job is cancelled.
    case ErrorKind::gone:
    case ErrorKind::suspended:
    case ErrorKind::over_limit:
    case ErrorKind::master_silent:
      return false;
    // Slurm has checked the request against its own view of the node, which is therefore wrong.
    case ErrorKind::bad_request:
    case ErrorKind::no_room:
    case ErrorKind::too_large:
    case ErrorKind::duplicate:
    case ErrorKind::unenforceable:
    case ErrorKind::host_fault:
      break;
  }
  return true;
}

void drain_node(const Event& event, const Error& cause) {
  log::if_failed(Master(event.slurm_conf).drain(node_name(event), "pinfold: " + cause.text()),
                 "the node stays open");
}

}  // namespace pinfold::slurm
