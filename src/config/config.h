// The site's settings. Every key is optional; conf/pinfold.toml describes them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/file_lock.h"
#include "base/result.h"
#include "base/units.h"
#include "config/delivery.h"
#include "config/document.h"
#include "config/rates.h"
#include "config/rules.h"
#include "device/settings.h"
#include "resource/site.h"

namespace pinfold {

struct Config {
  std::string file;  // the absolute path it was read from, for helpers; empty if there was none

  std::string cgroup_root;
  std::string state_dir;
  std::string spool_dir;
  std::string agent_socket;
  std::string metrics_address;  // empty: the agent opens no TCP port

  Duration sample_interval = std::chrono::seconds(1);
  Duration term_grace = std::chrono::seconds(5);
  Duration kill_timeout = std::chrono::seconds(10);
  Duration disk_timeout = std::chrono::seconds(10);
  LockWait lock_wait;  // from lock_timeout
  bool freeze_quarantine = false;

  config::Rules rules;
  std::string private_tmp_dir = "/tmp";  // where jobs' private /tmp directories lie
  uid_t first_user_uid = 1000;           // lower ones are the system's

  Site site;
  device::Settings devices;
  delivery::Settings delivery;
  config::Rates rates;
  std::map<std::string, config::Value, std::less<>> adapters;  // their tables, by name
};

// Reads `path`; if that is empty, $PINFOLD_CONFIG; if that is unset, the installed file, which
// need not exist. An error names the file and the line.
Result<Config> load_config(const std::string& path);
// `text` is the content of `file`. Leaves unset directories empty.
Result<Config> parse_config(std::string_view text, const std::string& file);

// For a caller whom Pinfold has failed, and whose job must then run without it if it is in watch
// mode. `path` is as for load_config(), and the file may be the thing that is broken. `subject` is
// called only where the answer depends on the job.
[[nodiscard]] bool is_in_watch_mode(const std::string& path,
                                    const std::function<Result<config::Subject>()>& subject);

}  // namespace pinfold
