// The words after pam_pinfold.so on its line in /etc/pam.d, and what it tells its helper.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::pam {

inline constexpr const char* kModule = "pam_pinfold.so";
// Of pinfold-tools. Besides those of scratch/view.h, its reply has these fields.
inline constexpr const char* kEnterCommand = "enter-session";
inline constexpr const char* kRefusal = "refuse";   // with the reason, for the user
inline constexpr const char* kWatched = "watched";  // it comes first, so that a crash is harmless
inline constexpr const char* kHasJob = "has-job";  // so does this: no failure then lets the user in
inline constexpr const char* kVariable = "set";
inline constexpr const char* kOomScore = "oom-score";

struct Options {
  bool jobs_only = false;
  std::vector<std::string> groups;  // whose members always get in
  std::string service = "sshd";
  std::string config;
  Duration timeout = std::chrono::seconds(60);

  std::vector<Error> mistakes;  // each such word is left out, and the others still hold
};

[[nodiscard]] Options parse_options(const std::vector<std::string_view>& words);

}  // namespace pinfold::pam
