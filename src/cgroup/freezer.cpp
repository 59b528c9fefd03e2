#include "cgroup/freezer.h"

#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cgroup/note.h"
#include "cgroup/waiting.h"
#include "cgroup/walk.h"
#include "proc/process.h"

namespace pinfold::cgroup {
namespace {

// "<pid> <uptime in seconds>", of whoever has paused the cgroup.
constexpr const char* kPauseNote = "paused";
// No pause takes so long, so by then its pid is another process's, or that of a stopped one.
constexpr int64_t kLongestPauseSeconds = 30;

int64_t seconds_since_boot() {
  return std::chrono::duration_cast<std::chrono::seconds>(uptime()).count();
}

bool pause_is_abandoned(const Directory& cgroup) {
  const std::string note = read_note(cgroup, kPauseNote).value_or("");
  const auto cells = words(note);
  if (cells.size() < 2) return false;
  const auto pauser = proc::status(parse_integer<pid_t>(cells[0]).value_or(0));
  if (pauser ? pauser->state == 'Z' : vanished(pauser.error())) return true;
  return seconds_since_boot() - parse_integer<int64_t>(cells[1]).value_or(0) > kLongestPauseSeconds;
}

Error no_freezer() {
  return {"this host has no cgroup freezer",
          "mount the freezer controller, or use cgroup v2 on Linux 5.2 or later", ENOTSUP};
}

Result<bool> freeze_group(const Group& freezer, Duration deadline) {
  const Directory& cgroup = freezer.directory;
  if (freezer.v2()) {
    TRY(cgroup.set("cgroup.freeze", "1"));
    return await_event(cgroup, "frozen", "1", deadline);
  }
  TRY(cgroup.set("freezer.state", "FROZEN"));
  return back_off_until(
      [&] {
        if (trim(cgroup.read("freezer.state").value_or("")) == "FROZEN") return true;
        // v1 can miss a process that was forking, and tries again only when it is told again.
        cgroup.set("freezer.state", "FROZEN").ignore();
        return false;
      },
      deadline);
}

Status thaw_cgroup(const Directory& cgroup, bool v2) {
  TRY(v2 ? cgroup.set("cgroup.freeze", "0") : cgroup.set("freezer.state", "THAWED"));
  remove_note(cgroup, kPauseNote);
  return {};
}

}  // namespace

const Group* freezer_of(const Tree& tree) {
  const Group* unified = tree.unified();
  if (unified != nullptr && unified->directory.has("cgroup.freeze")) return unified;
  return tree.with("freezer");
}

Result<bool> freeze(const Tree& tree, Duration deadline) {
  const Group* freezer = freezer_of(tree);
  if (freezer == nullptr) return no_freezer();
  remove_note(freezer->directory, kPauseNote);
  return freeze_group(*freezer, deadline);
}

Result<bool> freeze_briefly(const Tree& tree, Duration deadline) {
  const Group* freezer = freezer_of(tree);
  if (freezer == nullptr) return no_freezer();
  if (!is_frozen(tree)) {
    write_note(freezer->directory, kPauseNote, concat(getpid(), ' ', seconds_since_boot()));
  }
  return freeze_group(*freezer, deadline);
}

Status thaw(const Tree& tree) {
  const Group* freezer = freezer_of(tree);
  return freezer == nullptr ? Status() : thaw_cgroup(freezer->directory, freezer->v2());
}

Result<bool> thaw_abandoned_pauses(const Tree& job) {
  const Group* freezer = freezer_of(job);
  if (freezer == nullptr) return false;
  bool found = false;
  const auto thaw_if_abandoned = [&](const Directory& cgroup) -> Status {
    if (!pause_is_abandoned(cgroup)) return {};
    found = true;
    return unless_vanished(thaw_cgroup(cgroup, freezer->v2()));
  };
  TRY(thaw_if_abandoned(freezer->directory));
  for (const std::string& name : freezer->directory.list_directories().value_or({})) {
    if (const auto leaf = freezer->directory.child(name)) TRY(thaw_if_abandoned(*leaf));
  }
  return found;
}

Status thaw_every_level(const Tree& tree) {
  if (const Group* v1 = tree.with("freezer")) {
    TRY(walk(v1->directory, Order::deepest_first,
             [](const Directory& cgroup) { return thaw_cgroup(cgroup, false); }));
  }
  return unless_vanished(thaw(tree));
}

bool is_frozen(const Group& group, const Directory& cgroup) {
  const char* file = group.v2() ? "cgroup.freeze" : "freezer.self_freezing";
  return cgroup.read(file).value_or("").starts_with('1');
}

bool is_frozen(const Tree& tree) {
  const Group* freezer = freezer_of(tree);
  return freezer != nullptr && is_frozen(*freezer, freezer->directory);
}

}  // namespace pinfold::cgroup
