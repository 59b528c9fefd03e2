#include "scratch/areas.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/json.h"
#include "base/log.h"
#include "helper/disk_check.h"
#include "helper/disk_work.h"
#include "scratch/backlog.h"
#include "scratch/ipc.h"
#include "scratch/tree_removal.h"

namespace pinfold::scratch {
namespace {

constexpr const char* kFiles = "files";
constexpr const char* kTmpKey = "private_tmp_dir";
constexpr Duration kLongestRemoval = std::chrono::seconds(1);

Status make_area(const std::string& top) {
  if (top.empty()) return {};
  // The parent may well be a link, and is the admin's.
  const Directory parent = TRY(Directory::open(parent_path(top) + "/."));
  const Directory files =
      TRY(TRY(parent.make_child(base_name(top), 0700)).make_child(kFiles, 0700));
  return fchmod(files.fd(), 01777) == 0 ? Status() : os_error("open up", files.path());
}

// The remover logs what is in its way.
Removed remove_for_a_while(const std::string& top) {
  Removed removed;
  remove_tree(top, uptime() + kLongestRemoval, removed).ignore();
  return removed;
}

Result<Removed> remove_from_disk(const std::string& top, const Config& config) {
  const auto work = [&](const helper::DiskWork::OnField& send) {
    // Stuck with the directory's lock, it would make the remover pass over it.
    helper::await_answer(parent_path(top), helper::Access::write);
    const Removed removed = remove_for_a_while(top);
    send({removed.is_complete ? "all" : "part", concat(removed.size.count)});
    return Status();
  };
  Removed removed;
  const auto take = [&](const helper::Field& field) {
    removed = {Bytes{parse_integer<uint64_t>(field.value).value_or(0)}, field.name == "all"};
  };
  const std::string place = concat(kTmpKey, ' ', parent_path(top));
  TRY(helper::DiskWork(place, config.disk_timeout + kLongestRemoval, work).wait(take));
  return removed;
}

enum class Medium : bool { memory, disk };

Result<std::optional<Bytes>> remove_area(const std::string& top, Medium medium,
                                         const Config& config, ScratchUse& use) {
  if (top.empty() || access(top.c_str(), F_OK) != 0) return std::nullopt;
  if (is_in_backlog(config, top)) {
    use.is_lower_bound = true;
    return std::nullopt;
  }
  const Result<Removed> attempt =
      medium == Medium::disk ? remove_from_disk(top, config) : remove_for_a_while(top);
  if (!attempt) {
    if (!add_to_backlog(config, top)) return attempt.error();
    log::if_failed(attempt, top + " is removed later");
    use.is_lower_bound = true;
    return std::nullopt;
  }
  Removed removed = *attempt;
  // These very files may have filled the disk of the state directory.
  if (!removed.is_complete && !add_to_backlog(config, top)) {
    TRY(remove_tree(top, Duration::max(), removed));
  }
  use.is_lower_bound |= !removed.is_complete;
  return removed.size;
}

}  // namespace

Areas Areas::of(const PrivateAreas& wanted, const std::string& name, const Config& config) {
  return {wanted.tmp ? concat(config.private_tmp_dir, "/pinfold-", name, "-tmp") : "",
          wanted.shm ? concat("/dev/shm/pinfold-", name, "-shm") : "",
          wanted.ipc ? concat(config.state_dir, "/ipc/", name) : ""};
}

View Areas::view() const {
  const auto files_in = [](const std::string& top) {
    return top.empty() ? top : concat(top, '/', kFiles);
  };
  return {files_in(tmp), files_in(shm), ipc};
}

Status check_tmp_answers(const Config& config) {
  return check_answers(kTmpKey, config.private_tmp_dir, helper::Access::write, config.disk_timeout);
}

Status make(const Areas& areas, const Config& config) {
  if (!areas.tmp.empty()) TRY(check_tmp_answers(config));
  if (const Status made = make_area(areas.tmp); !made) {
    return made.error().with_remedy("set private_tmp_dir to a local directory that has room");
  }
  TRY(make_area(areas.shm));
  return areas.ipc.empty() ? Status() : make_ipc(areas.ipc);
}

Status make_tmp_directory(const Areas& areas, const std::string& path, const proc::Account& user) {
  constexpr std::string_view kTmp = "/tmp/";
  if (areas.tmp.empty() || !path.starts_with(kTmp)) return {};
  Directory directory = TRY(Directory::open(areas.view().tmp));
  for (const std::string_view name : split(std::string_view(path).substr(kTmp.size()), '/')) {
    if (name == "..") return {};
    if (name.empty() || name == ".") continue;
    directory = TRY(directory.ensure_child(std::string(name), 0755));
    if (fchown(directory.fd(), user.uid, user.gid) != 0) return os_error("give away", path);
  }
  return {};
}

Result<ScratchUse> remove(const Areas& areas, const Config& config) {
  ScratchUse use;
  if (!areas.ipc.empty()) use.ipc = TRY(remove_ipc(areas.ipc));
  use.shm = TRY(remove_area(areas.shm, Medium::memory, config, use));
  use.tmp = TRY(remove_area(areas.tmp, Medium::disk, config, use));
  // Recovery tries that again.
  if (use.is_lower_bound) log::if_failed(start_remover(config), "private files wait for removal");
  return use;
}

void to_json(Json& json, const Areas& areas) {
  json = {{"tmp", areas.tmp}, {"shm", areas.shm}, {"ipc", areas.ipc}};
}

void from_json(const Json& json, Areas& areas) {
  read_member(json, "tmp", areas.tmp);
  read_member(json, "shm", areas.shm);
  read_member(json, "ipc", areas.ipc);
}

}  // namespace pinfold::scratch
