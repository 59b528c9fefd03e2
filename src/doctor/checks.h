// The checks of `pinfold doctor`. Each looks at one part of this host, and says what is right, what
// is wrong and what to do about it. All but the probe only look.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "config/config.h"

namespace pinfold::doctor {

enum class Level {
  ok,
  warning,  // jobs run, with less than Pinfold can give them
  failure,  // jobs fail or escape, or reports stay here
};

struct Finding {
  Level level;
  std::string message;
  std::string remedy;  // empty only for Level::ok
};

class Findings {
 public:
  void ok(std::string message) { all_.push_back({Level::ok, std::move(message), {}}); }
  void warn(std::string message, std::string remedy) {
    all_.push_back({Level::warning, std::move(message), std::move(remedy)});
  }
  void fail(std::string message, std::string remedy) {
    all_.push_back({Level::failure, std::move(message), std::move(remedy)});
  }

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }

 private:
  std::vector<Finding> all_;
};

struct Check {
  std::string_view name;
  // An error ends the check, and is its last finding.
  Status (*run)(const Config& config, Findings& findings);
  std::string_view daemon = {};  // unless it is asked for, the check runs only where this does
  bool uses_state = true;        // it may write to state_dir, and so would hang on a frozen one
};

// Fails, after disk_timeout, only if state_dir hangs.
Status check_state_answers(const Config& config);

Status check_kernel(const Config& config, Findings& findings);
Status check_cgroups(const Config& config, Findings& findings);
Status check_files(const Config& config, Findings& findings);
Status check_delivery(const Config& config, Findings& findings);
Status check_devices(const Config& config, Findings& findings);
Status check_machine(const Config& config, Findings& findings);
Status check_jobs(const Config& config, Findings& findings);
Status check_settings(const Config& config, Findings& findings);
Status check_outside(const Config& config, Findings& findings);
Status check_memory(const Config& config, Findings& findings);
// It takes over the process's signals, as a shepherd does, and so comes last.
Status check_probe(const Config& config, Findings& findings);

}  // namespace pinfold::doctor
