// The `config` and `environment` files that execd writes for a shepherd.
//
// execd copies the user's paths, arguments and variable names into them as they are, line ends
// included, and sge_shepherd, as root, obeys every line. So neither file is believed until it is
// certain that execd meant each line of it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pinfold::gridengine {

using Variables = std::map<std::string, std::string, std::less<>>;

class JobConfig {
 public:
  // Every failure is the job's.
  static Result<JobConfig> parse(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }
  // Empty for a key that is not there.
  [[nodiscard]] std::string operator[](std::string_view key) const;
  // Whether the key holds a procedure or a method, and not "none".
  [[nodiscard]] bool names_program(std::string_view key) const;
  // Open Cluster Scheduler 9.1 or later, whose qmaster chooses the cores.
  [[nodiscard]] bool binds_by_bitmap() const { return !has("binding"); }
  // Any Open Cluster Scheduler, as opposed to 8.1.9 and its forks. 9.0 dropped Windows hosts.
  [[nodiscard]] bool is_ocs() const { return binds_by_bitmap() || !has("enable_windomacc"); }

 private:
  std::string text_;
  Variables values_;
};

// The variables as sge_shepherd will read them. Every failure is the job's.
Result<Variables> parse_environment(std::string_view text);

// "key=value" lines with each of `values` in place of any line for its key.
[[nodiscard]] std::string with_values(std::string_view text, const Variables& values);
// Of such lines that are known to be valid.
[[nodiscard]] Variables values_of(std::string_view text);

}  // namespace pinfold::gridengine
