#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/tools/adapters.h"
#include "doctor/checks.h"
#include "doctor/programs.h"
#include "terminal/colour.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

using doctor::Check;
using doctor::Finding;
using doctor::Level;

std::vector<Check> all_checks() {
  std::vector<Check> checks{{.name = "kernel", .run = doctor::check_kernel, .uses_state = false},
                            {.name = "cgroups", .run = doctor::check_cgroups, .uses_state = false},
                            {.name = "files", .run = doctor::check_files, .uses_state = false}};
  checks.push_back({"devices", doctor::check_devices});
  checks.push_back({"jobs", doctor::check_jobs});
  checks.push_back({.name = "delivery", .run = doctor::check_delivery, .uses_state = false});
  checks.push_back({"machine", doctor::check_machine});
  checks.push_back({"settings", doctor::check_settings});
  checks.push_back({"outside", doctor::check_outside});
  checks.push_back({"memory", doctor::check_memory});
  std::ranges::copy(adapter_checks(), std::back_inserter(checks));
  checks.push_back({"probe", doctor::check_probe});
  return checks;
}

// In the order of Level.
constexpr std::pair<std::string_view, Colour> kLevels[] = {
    {"ok", Colour::green}, {"warning", Colour::yellow}, {"failure", Colour::red}};

// `state` is whether state_dir answers, which is asked only once.
doctor::Findings examine(const Check& check, const Config& config, std::optional<Status>& state) {
  if (check.uses_state && !state) state = doctor::check_state_answers(config);
  doctor::Findings findings;
  const Status ended = check.uses_state && !*state ? state->error().during("not checked")
                                                   : check.run(config, findings);
  if (!ended) {
    const Error& error = ended.error();
    findings.fail(error.cause,
                  error.remedy.empty() ? "fix that, and run this again as root" : error.remedy);
  }
  return findings;
}

std::string finding_as_json(std::string_view check, const Finding& finding) {
  Json json;
  json["check"] = check;
  json["level"] = kLevels[static_cast<size_t>(finding.level)].first;
  json["message"] = finding.message;
  json["remedy"] = finding.level == Level::ok ? Json() : Json(finding.remedy);
  return dump(json) + '\n';
}

// Each is printed as it is found, since a check may hang on what it checks. So no table().
std::string finding_as_text(std::string_view check, const Finding& finding) {
  constexpr size_t kLevelWidth = 9;
  constexpr size_t kCheckWidth = 12;
  constexpr size_t kLongest = 4096;
  const auto& [level, colour] = kLevels[static_cast<size_t>(finding.level)];
  const std::string line = concat(
      Palette(STDOUT_FILENO).paint(colour, level), std::string(kLevelWidth - level.size(), ' '),
      check, std::string(kCheckWidth - check.size(), ' '), printable(finding.message, kLongest));
  if (finding.level == Level::ok) return line + '\n';
  return concat(line, '\n', std::string(kLevelWidth + kCheckWidth, ' '),
                "remedy: ", printable(finding.remedy, kLongest), '\n');
}

}  // namespace

Result<int> doctor_command(Arguments arguments) {
  Parser parser(
      {"doctor [OPTION]... [CHECK]...",
       "Checks this host, runs a probe job, and gives the remedy for each finding. Exits with 1\n"
       "if one is a failure. The checks are kernel, cgroups, files, devices, jobs, delivery,\n"
       "machine, settings, outside, memory and probe, and also gridengine, slurm and ssh where\n"
       "their daemon runs. It is safe beside running jobs.",
       {"pinfold doctor", "pinfold doctor --json delivery jobs"},
       Operands::anywhere});
  bool as_json = false;
  parser.flag("json", "a line of JSON for each finding", as_json);
  Invocation invocation = TRY(parser.parse(arguments));
  // A lock that is not to be had is a finding, and whoever asks has waited long enough.
  LockWait& wait = invocation.config.lock_wait;
  wait.at_most = std::min<Duration>(wait.at_most, std::chrono::seconds(10));
  const std::vector<Check> checks = all_checks();
  const std::vector<std::string>& named = invocation.operands;
  for (const std::string& name : named) {
    if (std::ranges::count(checks, name, &Check::name) == 0) {
      return parser.misuse(concat("there is no check ", quote(name)));
    }
  }
  // An ignored SIGCHLD is inherited, and would hide the status of the schedulers' commands.
  std::signal(SIGCHLD, SIG_DFL);

  bool failed = false;
  std::optional<Status> state;
  for (const Check& check : checks) {
    const bool wanted = named.empty() ? check.daemon.empty() || doctor::running_since(check.daemon)
                                      : std::ranges::count(named, check.name) > 0;
    if (!wanted) continue;
    const doctor::Findings findings = examine(check, invocation.config, state);
    for (const Finding& finding : findings.all()) {
      failed |= finding.level == Level::failure;
      TRY(print((as_json ? finding_as_json : finding_as_text)(check.name, finding)));
    }
  }
  return failed ? 1 : 0;
}

}  // namespace pinfold::cli
