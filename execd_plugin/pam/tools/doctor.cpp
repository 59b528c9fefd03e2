#include "execd_plugin/pam/tools/doctor.h"

#include <grp.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/directory.h"
#include "base/text.h"
#include "doctor/programs.h"
#include "execd_plugin/pam/options.h"

namespace pinfold::pam {
namespace {

constexpr unsigned kDeepestInclude = 16;

struct Line {
  std::string type;
  std::string control;
  std::string module;
  std::vector<std::string> arguments;
};

// "TYPE CONTROL MODULE ARGUMENT...", where CONTROL can be several words in brackets.
std::optional<Line> parse_line(std::string_view text) {
  const std::vector<std::string_view> cells = words(text.substr(0, text.find('#')));
  if (cells.size() == 2 && cells[0] == "@include")
    return Line{"", "include", std::string(cells[1])};
  size_t last = 1;
  if (cells.size() > 1 && cells[1].starts_with('[')) {
    while (last < cells.size() && !cells[last].ends_with(']')) ++last;
  }
  if (last + 1 >= cells.size()) return std::nullopt;
  const auto module = cells.begin() + static_cast<ptrdiff_t>(last) + 1;
  return Line{std::string(cells[0].substr(cells[0].starts_with('-') ? 1 : 0)),
              join(std::span(cells.begin() + 1, module), " "),
              std::string(*module),
              {module + 1, cells.end()}};
}

void read_stack(const std::string& directory, const std::string& name, unsigned depth,
                std::vector<Line>& stack) {
  const std::string text = doctor::unfolded(
      read_file(name.starts_with('/') ? name : concat(directory, '/', name)).value_or(""));
  for (const std::string_view row : split(text, '\n')) {
    const std::optional<Line> line = parse_line(row);
    if (!line) continue;
    if (line->control != "include" && line->control != "substack") {
      stack.push_back(*line);
    } else if (depth < kDeepestInclude && (line->type.empty() || line->type == "session")) {
      read_stack(directory, line->module, depth + 1, stack);
    }
  }
}

void check_line(const Line& line, doctor::Findings& findings) {
  if (line.type != "session") {
    findings.fail(
        concat(kModule, " is listed for ", quote(line.type), ", and only serves sessions"),
        "begin its line with 'session'");
  }
  if (line.control == "optional" || line.control == "sufficient") {
    findings.fail(concat(kModule, " is ", line.control, ", so it cannot refuse a session"),
                  "write its line as the manual's page on ssh has it");
  }
  if (line.module.starts_with('/') && access(line.module.c_str(), R_OK) != 0) {
    findings.fail(printable(line.module) + " is missing",
                  "correct the path, or install Pinfold again");
  } else if (line.module.starts_with('/')) {
    doctor::check_guarded(line.module, findings);
  }
  const Options options = parse_options({line.arguments.begin(), line.arguments.end()});
  for (const Error& mistake : options.mistakes) findings.fail(mistake.cause, mistake.remedy);
  for (const std::string& group : options.groups) {
    if (getgrnam(group.c_str()) != nullptr) continue;
    findings.warn(concat("there is no group ", quote(group)),
                  "correct groups= on the line of sshd's PAM file");
  }
}

Status check_stack(const std::string& directory, doctor::Findings& findings) {
  std::vector<Line> stack;
  read_stack(directory, "sshd", 0, stack);
  const auto ours =
      std::ranges::find(stack, kModule, [](const Line& line) { return base_name(line.module); });
  if (ours == stack.end()) {
    findings.warn(
        "ssh sessions join no job, so a job can leave its limits by logging in",
        concat("add ", kModule, " to ", directory, "/sshd, as the manual's page on ssh says"));
    return {};
  }
  check_line(*ours, findings);
  for (auto line = stack.begin(); line != stack.end(); ++line) {
    const std::string name = base_name(line->module);
    const bool moves = name == "pam_systemd.so" || name == "pam_cgroup.so";
    if (moves && line > ours && line->type == "session") {
      findings.fail(
          concat(name, " comes after ", kModule, ", and takes sessions out of their jobs"),
          concat("make ", kModule, " the last session line of ", directory, "/sshd"));
    }
    if (name == "pam_slurm_adopt.so") {
      findings.warn(concat(name, " may choose another job than ", kModule, " does"),
                    "keep only one of them");
    }
  }
  if (findings.all().empty()) findings.ok("ssh sessions join their users' jobs");
  return {};
}

}  // namespace

Status check_setup(const Config& /*config*/, doctor::Findings& findings) {
  return check_stack("/etc/pam.d", findings);
}

}  // namespace pinfold::pam
