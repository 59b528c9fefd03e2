// The events that concern the node as a whole.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "base/helper.h"
#include "base/text.h"
#include "cgroup/tree.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/master.h"
#include "execd_plugin/slurm/note.h"
#include "job/host_resources.h"
#include "job/recover.h"
#include "proc/host.h"

namespace pinfold::slurm {
namespace {

// Its parent exits at once, so init reaps it.
Status run_later(const char* name, const job::Host& host, const Event& event) {
  std::vector<std::string> command{name, "--slurm-conf=" + event.slurm_conf, "--node=" + event.node,
                                   "--config=" + host.config().file};
  if (event.no_extra) command.emplace_back("--no-extra");
  TRY(spawn_helper(helper_command(std::move(command))));
  return {};
}

// slurmd tells its plugins the node's name only in a prolog or an epilog.
std::string node_name(const Event& event) {
  if (!event.node.empty()) return event.node;
  const std::string host = proc::host_name();
  return host.substr(0, host.find('.'));
}

bool is_over(const Master& master, const job::Host& host, const Directory& notes, uint32_t job) {
  const auto note = load_note(notes, job);
  if (note && note->boot_id != host.store().boot_id) return true;
  const auto facts = master.job(job);
  return facts ? facts->closed && !facts->completing : facts.error().code == ESRCH;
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
  const job::HostResources seen = TRY(job::host_resources(host.config()));
  placement::Zones zones = placement::zones_of(seen.topology, seen.site, seen.bookings);
  zones.host = proc::host_name();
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
    const auto job = parse_integer<uint32_t>(name);
    if (job && is_over(master, host, notes, *job)) TRY(notes.remove_file(name));
  }
  const job::Recovery recovery = TRY(job::recover(host));
  if (!event.no_extra) TRY(publish_zones(master, host, event));
  if (!recovery.troubles.empty()) return recovery.troubles.front();
  return Reply{};
}

Result<Reply> publish(const job::Host& host, const Event& event) {
  TRY(publish_zones(Master(event.slurm_conf), host, event));
  return Reply{};
}

void publish_later(const job::Host& host, const Event& event) {
  if (!event.no_extra) run_later("publish", host, event).ignore();
}

Status take_shelter(const job::Host& host) {
  cgroup::Root root =
      TRY(cgroup::locate_root(host.config().cgroup_root, cgroup::Delegation::forbidden));
  // Such a root would be another for each step.
  if (root.origin == cgroup::Root::Origin::caller) {
    return Error{"no cgroup is prepared for jobs", "run pinfold-setup-cgroups as root", ENOENT};
  }
  root = TRY(cgroup::prepare_root(std::move(root)));
  TRY(TRY(cgroup::Tree::open(root, ".")).ensure_child(cgroup::kSupervisors));
  return cgroup::move_to_supervisors(root, getpid());
}

void drain_node(const Event& event, const Error& cause) {
  Master(event.slurm_conf).drain(node_name(event), "pinfold: " + cause.text()).ignore();
}

}  // namespace pinfold::slurm
