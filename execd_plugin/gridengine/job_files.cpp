#include "execd_plugin/gridengine/job_files.h"

#include <strings.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "execd_plugin/gridengine/failure.h"

namespace pinfold::gridengine {
namespace {

// sge_shepherd reads this much of a line at a time, and takes the rest for another line.
constexpr size_t kConfigBuffer = 99'999;
constexpr size_t kEnvironmentBuffer = 9'999;

// Each key whose value the user writes, and the key that execd puts next. Lines that the user
// slips in must come between the two, so either they repeat that key or it is out of its place.
constexpr std::pair<std::string_view, std::string_view> kSuccessors[] = {
    {"fs_stdin_host", "fs_stdin_path"},
    {"fs_stdin_path", "fs_stdin_tmp_path"},
    {"fs_stdin_tmp_path", "fs_stdin_file_staging"},
    {"fs_stdout_host", "fs_stdout_path"},
    {"fs_stdout_path", "fs_stdout_tmp_path"},
    {"fs_stdout_tmp_path", "fs_stdout_file_staging"},
    {"fs_stderr_host", "fs_stderr_path"},
    {"fs_stderr_path", "fs_stderr_tmp_path"},
    {"fs_stderr_tmp_path", "fs_stderr_file_staging"},
    {"stdout_path", "stderr_path"},
    {"stderr_path", "stdin_path"},
    {"stdin_path", "merge_stderr"},
    {"memory_swap_max", "s_descriptors"},
    {"shell_path", "script_file"},
    {"script_file", "job_owner"},
    {"cwd", "prolog"},
    {"pe_stdout_path", "pe_stderr_path"},
    {"pe_stderr_path", "shell_start_mode"},
    {"mail_list", "mail_options"},
    {"binding", "job_name"},
    {"job_name", "job_id"},
    {"account", "submission_time"},
    {"display", "use_afs"},
};

std::string_view key_of(std::string_view line) {
  return line.substr(0, line.find('='));
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

// sge_shepherd would also take " key value", which execd never writes.
bool is_setting(std::string_view line) {
  const std::string_view key = key_of(line);
  return !key.empty() && key.size() < line.size() && line.size() < kConfigBuffer &&
         key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

// Empty where any key may follow.
std::string successor(const JobConfig& config, std::string_view key) {
  constexpr std::string_view kArgument = "job_arg";
  if (key.starts_with(kArgument)) {
    const auto number = parse_integer<uint32_t>(key.substr(kArgument.size()));
    const bool last = !number || number == parse_integer<uint32_t>(config["njob_args"]);
    return last ? "queue_tmpdir" : concat(kArgument, *number + 1);
  }
  if (key == "qrsh_control_port") {
    if (config.is_ocs() && config.has("ijs_reconnect_timeout")) return "ijs_reconnect_timeout";
    const std::string kind = config["script_file"];
    return kind == "QLOGIN" ? "qlogin_daemon" : kind == "QRLOGIN" ? "rlogin_daemon" : "rsh_daemon";
  }
  const auto* found = std::ranges::find_if(kSuccessors, [&](auto row) { return row.first == key; });
  return found == std::end(kSuccessors) ? "" : std::string(found->second);
}

Error ambiguous(std::string_view file, std::string_view finding) {
  return bad_job(concat("the job's ", file, " file is ambiguous: ", finding),
                 "submit it without a line break in any argument, path, address or variable name");
}

}  // namespace

Result<JobConfig> JobConfig::parse(std::string text) {
  JobConfig config;
  config.text_ = std::move(text);
  const std::vector<std::string_view> lines = lines_of(config.text_);
  for (const std::string_view line : lines) {
    if (!is_setting(line)) {
      return ambiguous("config", concat("'", printable(line, 60), "' is not a setting"));
    }
    const std::string_view key = key_of(line);
    const std::string_view value = line.substr(key.size() + 1);
    const auto [entry, is_new] = config.values_.emplace(key, value);
    // execd itself writes that one twice.
    if (is_new || (key == "pe_task_id" && entry->second == value)) continue;
    return ambiguous("config", concat("it sets ", printable(key, 60), " twice"));
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string next = successor(config, key_of(lines[i]));
    if (next.empty() || (i + 1 < lines.size() && key_of(lines[i + 1]) == next)) continue;
    return ambiguous("config",
                     concat(printable(key_of(lines[i]), 60), " is not followed by ", next));
  }
  return config;
}

std::string JobConfig::operator[](std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? "" : found->second;
}

bool JobConfig::names_program(std::string_view key) const {
  const std::string value = (*this)[key];
  return !value.empty() && strcasecmp(value.c_str(), "none") != 0;
}

Result<Variables> parse_environment(std::string_view text) {
  Variables variables;
  while (!text.empty()) {
    std::string_view piece = text.substr(0, kEnvironmentBuffer);
    if (const size_t end = piece.find('\n'); end != std::string_view::npos) {
      piece = piece.substr(0, end + 1);
    }
    text.remove_prefix(piece.size());
    const size_t start = piece.find_first_not_of('=');
    // sge_shepherd gives up at such a piece, and blames the host.
    if (start == std::string_view::npos) return ambiguous("environment", "a variable has no name");
    piece = piece.substr(start, piece.find('\n') - start);
    const std::string_view name = key_of(piece);
    if (name.size() == piece.size()) continue;
    const bool is_new =
        variables.insert_or_assign(std::string(name), piece.substr(name.size() + 1)).second;
    // execd appends its SGE_ variables to those of `qsub -V`, without looking.
    if (is_new || (name.starts_with("SGE_") && !name.starts_with("SGE_HGR_"))) continue;
    return ambiguous("environment", concat("it sets ", printable(name, 60), " twice"));
  }
  return variables;
}

std::string with_values(std::string_view text, const Variables& values) {
  std::string result;
  for (const std::string_view line : lines_of(text)) {
    if (!values.contains(key_of(line))) result += concat(line, '\n');
  }
  for (const auto& [key, value] : values) result += concat(key, '=', value, '\n');
  return result;
}

Variables values_of(std::string_view text) {
  Variables values;
  for (const std::string_view line : lines_of(text)) {
    const std::string_view key = key_of(line);
    if (key.size() < line.size()) values[std::string(key)] = line.substr(key.size() + 1);
  }
  return values;
}

}  // namespace pinfold::gridengine
