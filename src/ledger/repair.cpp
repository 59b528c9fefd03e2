#include "ledger/repair.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "cgroup/cpuset.h"
#include "cgroup/kill.h"
#include "cgroup/limits.h"
#include "cgroup/note.h"
#include "ledger/run_id.h"

namespace pinfold::ledger {
namespace {

constexpr const char* kCopyNote = "record";

// Several state directories may share a root, so a copy says whose it is.
std::string heading(const Store& store) {
  return store.top.path() + '\n';
}

std::optional<Record> read_copy(const Store& store, const cgroup::Tree& tree) {
  if (!tree.exists()) return std::nullopt;
  const auto note = cgroup::read_note(tree.tracker().directory, kCopyNote);
  if (!note || !note->starts_with(heading(store))) return std::nullopt;
  return decode_record(std::string_view(*note).substr(heading(store).size())).or_unknown();
}

Record make_up_record(const Store& store, const JobId& id, const std::optional<cgroup::Root>& root,
                      const cgroup::Tree& tree) {
  Record record{id, new_run_id()};
  if (!tree.exists()) return record;
  record.boot_id = store.boot_id;
  record.root = *root;
  record.grant = cgroup::read_grant(tree);
  // When in doubt the CPUs are the job's own.
  const auto all = cgroup::binding_of(*root);
  record.grant.floats = !all || all->cpus == record.grant.cpus;
  record.grant.job_class = record.grant.floats ? JobClass::shared : JobClass::dedicated;
  return record;
}

Status repair_job(const Store& store, const JobId& id, const std::optional<cgroup::Root>& root) {
  const auto journal = Journal::open(store, id);
  const int fault = journal ? 0 : journal.error().code;
  if (fault != 0 && fault != EBADMSG && fault != ENOENT) return journal.error();
  if (fault == 0 && journal->progress().stage != Stage::starting) return {};

  const cgroup::Tree tree = root ? TRY(cgroup::Tree::open(*root, to_string(id))) : cgroup::Tree();
  if (fault == 0) {
    // Nothing joins a starting job, so one that holds processes has lost its progress.
    const bool populated =
        journal->record().boot_id == store.boot_id && !cgroup::await_empty(tree, {});
    return populated ? Journal::restore(store, journal->record()) : Status();
  }
  if (const auto copy = read_copy(store, tree); copy && copy->id == id) {
    return Journal::restore(store, *copy);
  }
  // A cgroup with neither journal nor copy is not ours.
  return fault == ENOENT ? Status()
                         : Journal::restore(store, make_up_record(store, id, root, tree));
}

}  // namespace

void keep_copy(const Store& store, const Journal& journal, const cgroup::Tree& tree) {
  cgroup::write_note(tree.tracker().directory, kCopyNote, heading(store) + journal.record_line());
}

Result<bool> agrees_with_journals(const Store& store, const Bookings& bookings,
                                  const std::optional<cgroup::Root>& root,
                                  const std::function<bool(const Record&)>& is_in_place) {
  Bookings sum;
  std::vector<JobId> floating;
  const std::vector<JobId> listed = TRY(list_ids(store.jobs));
  for (const JobId& id : listed) {
    const auto journal = Journal::open(store, id);
    if (!journal || journal->progress().stage == Stage::starting) return false;
    const Record& record = journal->record();
    if (record.boot_id != store.boot_id || journal->progress().unbooked) continue;
    sum.add(record.grant);
    if (!record.grant.floats) continue;
    if (!is_in_place(record)) return false;
    floating.push_back(id);
  }
  for (const std::string& name : root ? cgroup::list_root(*root) : std::vector<std::string>()) {
    const auto id = as_job_id(name);
    if (!id || std::ranges::binary_search(listed, *id)) continue;
    if (read_copy(store, TRY(cgroup::Tree::open(*root, name)))) return false;
  }
  const auto marks = store.top.child("floating");
  return sum == bookings && floating == (marks ? TRY(list_ids(*marks)) : std::vector<JobId>());
}

Status repair(const Store& store, Ledger& ledger, const std::optional<cgroup::Root>& root) {
  TRY(ledger.begin_change());
  const std::vector<JobId> listed = TRY(list_ids(store.jobs));
  std::set<JobId> ids(listed.begin(), listed.end());
  for (const std::string& name : root ? cgroup::list_root(*root) : std::vector<std::string>()) {
    if (const auto id = as_job_id(name)) ids.insert(*id);
  }
  for (const JobId& id : ids) TRY(repair_job(store, id, root));
  return ledger.rebuild();
}

}  // namespace pinfold::ledger
