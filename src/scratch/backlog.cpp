#include "scratch/backlog.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/directory.h"
#include "base/log.h"
#include "helper/process.h"
#include "scratch/tree_removal.h"

namespace pinfold::scratch {
namespace {

std::string backlog_path(const Config& config) {
  return config.state_dir + "/removals";
}

}  // namespace

Status add_to_backlog(const Config& config, const std::string& top) {
  const Directory links = TRY(Directory::ensure(backlog_path(config), 0700));
  if (symlinkat(top.c_str(), links.fd(), base_name(top).c_str()) == 0 || errno == EEXIST) return {};
  return os_error("add to", links.path());
}

bool is_in_backlog(const Config& config, const std::string& top) {
  return std::ranges::count(list_backlog(config), top) > 0;
}

std::vector<std::string> list_backlog(const Config& config) {
  std::vector<std::string> tops;
  const auto links = Directory::open(backlog_path(config));
  if (!links) return tops;
  for (const std::string& name : links->list().value_or({})) {
    char target[PATH_MAX] = {};
    if (readlinkat(links->fd(), name.c_str(), target, sizeof target - 1) <= 0) continue;
    if (name.starts_with("pinfold-") && base_name(target) == name) tops.emplace_back(target);
  }
  return tops;
}

Status start_remover(const Config& config) {
  if (list_backlog(config).empty()) return {};
  TRY(helper::call(
      {"pinfold", "remove-private", "--config=" + config.file, "--state-dir", config.state_dir},
      std::chrono::minutes(1)));
  return {};
}

void remove_backlog(const Config& config) {
  for (const std::string& top : list_backlog(config)) {
    Removed removed;
    log::if_failed(remove_tree(top, Duration::max(), removed), "a job's private files stay");
    if (removed.is_complete) unlink((backlog_path(config) + '/' + base_name(top)).c_str());
  }
}

}  // namespace pinfold::scratch
