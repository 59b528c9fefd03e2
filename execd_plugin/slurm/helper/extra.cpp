#include "execd_plugin/slurm/helper/extra.h"

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/helper/background.h"
#include "execd_plugin/slurm/note.h"
#include "execd_plugin/slurm/slurmd.h"
#include "proc/host.h"
#include "status/host.h"

namespace pinfold::slurm {
namespace {

constexpr const char* kUpdateEvent = "update-extra";
constexpr const char* kThreadsCache = "threads";
constexpr const char* kExtraCache = "extra";

Result<NodeFacts> ask_about_node(const Master& master, const Directory& notes, const Event& event) {
  const std::string name = node_name(event);
  NodeFacts node = TRY(master.node(name));
  const std::string line = concat(name, ' ', node.threads, '\n');
  if (notes.read(kThreadsCache).value_or("") != line) {
    log::if_failed(notes.replace(kThreadsCache, line, 0600), "the next job asks slurmctld again");
  }
  return node;
}

// Callers take turns, so that the last word is the newest.
Status send_zones(const Master& master, const job::Host& host, const Directory& notes,
                  const Event& event) {
  const std::string zones = compact(TRY(status::zones_of_host(host.config())));
  if (notes.read(kExtraCache).value_or("") == zones) return {};
  // After a failure, slurmctld may have either text.
  TRY(notes.remove_file(kExtraCache));
  const std::string before = TRY(ask_about_node(master, notes, event)).extra;
  const std::string after = TRY(put_beside(before, zones));
  if (after != before) TRY(master.set_extra(node_name(event), after));
  return notes.replace(kExtraCache, zones, 0600);
}

}  // namespace

std::string node_name(const Event& event) {
  if (!event.node.empty()) return event.node;
  const std::string host = proc::host_name();
  return std::string(proc::short_name(host));
}

Result<unsigned> threads_per_core(const Master& master, const Directory& notes,
                                  const Event& event) {
  const std::string cache = notes.read(kThreadsCache).value_or("");
  const auto known = parse_integer<unsigned>(field(cache, node_name(event)).value_or(""));
  return known > 0U ? *known : TRY(ask_about_node(master, notes, event)).threads;
}

Status forget_node(const Directory& notes) {
  TRY(notes.remove_file(kThreadsCache));
  return notes.remove_file(kExtraCache);
}

Status update_extra_now(const Master& master, const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  const Fd turn = TRY(take_turn(kUpdateEvent, notes));
  return send_zones(master, host, notes, event);
}

// The next slurmd sends the zones by itself, unless Pinfold is being removed.
Result<Reply> update_extra(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  const std::optional<Slurmd> slurmd = find_slurmd(event.node);
  const std::optional<Fd> turn =
      TRY(await_turn(kUpdateEvent, notes, random_pause(event.extra_interval),
                     slurmd ? std::optional(slurmd->identity) : std::nullopt));
  if (turn) TRY(send_zones(Master(event.slurm_conf), host, notes, event));
  return Reply{};
}

void update_extra_later(const job::Host& host, const Event& event) {
  if (event.no_extra) return;
  log::if_failed(start_in_background(kUpdateEvent, host, event),
                 "the node's Extra is not brought up to date");
}

}  // namespace pinfold::slurm
