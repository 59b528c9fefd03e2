#include "ledger/store.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "proc/host.h"

namespace pinfold::ledger {
namespace {

Result<Store> open_store(const std::string& state_dir) {
  Store store;
  store.top = TRY(Directory::ensure_for_owner(state_dir, 0755));
  store.jobs = TRY(store.top.ensure_child("jobs", 0700));
  store.boot_id = TRY(proc::boot_id());
  return store;
}

Result<Directory> ensure_in(const Directory& parent, const std::string& name, mode_t mode) {
  auto directory = parent.ensure_child(name, mode);
  if (directory) return directory;
  return unwritable(directory.error());
}

Status remove_recursively(const Directory& parent, const std::string& name) {
  const auto directory = parent.child(name);
  if (!directory) {
    const int code = directory.error().code;
    const bool is_no_directory = code == ENOTDIR || code == ELOOP || code == ENOENT;
    return is_no_directory ? parent.remove_file(name) : directory.error();
  }
  for (const std::string& entry : TRY(directory->list()))
    TRY(remove_recursively(*directory, entry));
  return parent.remove_directory(name);
}

}  // namespace

Result<Store> Store::open(const std::string& state_dir) {
  auto store = open_store(state_dir);
  if (store) return store;
  return store.error().with_remedy("set state_dir to a directory that this user can write");
}

Result<Directory> Store::floating() const {
  return ensure_in(top, "floating", 0700);
}

Result<Directory> Store::live(const JobId& id) const {
  return ensure_in(TRY(ensure_in(top, "live", 0711)), to_string(id), 0755);
}

std::string Store::live_path(const JobId& id) const {
  return top.path_of(concat("live/", id));
}

Status Store::remove_live(const JobId& id) const {
  if (!top.has(concat("live/", id))) return {};
  const Directory parent = TRY(top.child("live"));
  // The job's pinfold-devices takes no lock, and may save its figures just as we remove them.
  Status removed = remove_recursively(parent, to_string(id));
  for (int tries = 0; !removed && removed.error().code == ENOTEMPTY && tries < 5; ++tries) {
    removed = remove_recursively(parent, to_string(id));
  }
  return removed;
}

Error unwritable(const Error& error) {
  return error.with_remedy("make room in state_dir, and let it be written");
}

Result<std::vector<JobId>> list_ids(const Directory& directory) {
  std::vector<JobId> ids;
  for (const std::string& name : TRY(directory.list())) {
    if (const auto id = as_job_id(name)) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace pinfold::ledger
