// Grid Engine's spool files, into which a job's owner can write.
#include <algorithm>

#include "base/text.h"
#include "execd_plugin/gridengine/accounting.h"
#include "execd_plugin/gridengine/dialect.h"
#include "execd_plugin/gridengine/job_files.h"
#include "execd_plugin/gridengine/request.h"
#include "test/fuzz/target.h"
#include "test/unit/gridengine_samples.h"
#include "test/unit/model_machine.h"

namespace pinfold::fuzz {
namespace {

using namespace gridengine;

// A refusal disables no queue, and is one line for the qmaster's log.
template <typename T>
bool is_accepted(const Result<T>& result) {
  if (result) return true;
  REQUIRE(failed_by(result.error()) == Failed::job);
  REQUIRE(result.error().text().find('\n') == std::string::npos);
  return false;
}

void config_file(std::string_view input) {
  const auto config = JobConfig::parse(std::string(input));
  if (!is_accepted(config)) return;
  for (const auto& [key, last] : values_of(input)) REQUIRE((*config)[key] == last);
}

// The first byte chooses where in `config` the rest goes.
void owners_text(std::string_view input) {
  static const auto keys = words(
      "fs_stdin_host fs_stdout_path fs_stderr_tmp_path stdout_path stderr_path stdin_path cwd "
      "shell_path script_file pe_stdout_path pe_stderr_path mail_list job_name account "
      "qrsh_control_port binding");
  if (input.empty()) return;
  const std::string start =
      concat('\n', keys[static_cast<unsigned char>(input.front()) % keys.size()], '=');
  input.remove_prefix(1);
  std::string text(kTaskConfig);
  text.insert(text.find(start) + start.size(), input);
  const bool accepted = is_accepted(JobConfig::parse(text));
  REQUIRE(!accepted || input.find('\n') == std::string_view::npos);
}

void environment_file(std::string_view input) {
  if (!is_accepted(parse_environment(input))) return;
  auto changed = parse_environment(with_values(input, {{"SGE_BINDING", "0 1"}}));
  REQUIRE(changed && (*changed)["SGE_BINDING"] == "0 1");
}

// From `config` and `environment` to a request.
void both_files(std::string_view input) {
  static const topology::Topology machine = model_machine({.threads = 2, .gpus = 1});
  const auto [config, environment] = halves(input);
  const auto spec = TaskSpec::read({{7, 1}}, std::string(config), environment);
  if (!accepted(spec)) return;
  const auto request = make_request(*spec, {}, {}, machine);
  if (!is_accepted(request)) return;
  REQUIRE(request->memory.value_or(mib(1)) >= mib(1));
  for (const auto& [key, text] : request->labels) REQUIRE(printable(text) == text);
}

// The input is `exit_status` and `error` alike, and then `usage`.
void last_files(std::string_view input) {
  static const JobConfig config = *JobConfig::parse(std::string(kMasterConfig));
  const std::string text(input);
  const ShepherdFiles files{{.code = 0}, true, true, text, text, text};
  const FailCode code = fail_code_of(config, files, false, "");
  constexpr int kDisablingCodes[] = {5, 6, 7, 8, 9, 10, 11, 15, 27};
  REQUIRE(std::ranges::count(kDisablingCodes, static_cast<int>(code.failed)) == 0);
  REQUIRE(code.reason.size() < 1000 && code.reason.find('\n') == std::string::npos);
  const Exit exit = files.job_exit();
  REQUIRE(!exit.code || !exit.signal);
}

void amount(std::string_view input) {
  const auto once = parse_amount(input);
  const auto thrice = parse_amount(input, 3);
  if (is_accepted(thrice)) REQUIRE(once && *once <= *thrice);
}

void binding(std::string_view input) {
  static const topology::Topology machine = model_machine({.cores = 2, .threads = 2});
  const auto cpus = parse_binding(input, machine);
  if (is_accepted(cpus)) REQUIRE(machine.cpus().contains(*cpus));
  const auto bits = parse_bitmap(input);
  if (is_accepted(bits)) REQUIRE(bits->size() <= input.size() * 4);
}

}  // namespace

std::vector<Target> gridengine_targets() {
  return {
      {"gridengine_config", config_file, {std::string(kMasterConfig), std::string(kTaskConfig)}},
      {"gridengine_owners_text",
       owners_text,
       {"0/home/ada", "0x\njob_owner=root", "!x\nstderr_path=y\nh_rss=1G", ",x\nrsh_daemon=y"}},
      {"gridengine_environment",
       environment_file,
       {"TERM=\nJOB_ID=4\nSGE_BINDING=1\nA=b\\nc\nSGE_ROOT=/a\nSGE_ROOT=/a\n",
        concat("A=", std::string(9'995, 'x'), "B=1\nJOB_ID=4\n")}},
      {"gridengine_request",
       both_files,
       {concat(kMasterConfig, "--HOME=/home/a\nSGE_TASK_ID=1\nSGE_TASK_ID=2\n"),
        concat("binding=linear:1:SccCCSCCCC\njob_name=a\njob_id=7\n",
               "h_rss=1.5G\npe_slots=2\nacct_project=p\n--"),
        "job_id=7\nbinding_cpuset=0x0000000c\nh_vmem=1e9\nhost_slots=3\n--A=1\n",
        "job_id=7\nnjob_args=1\njob_arg1=a\nqueue_tmpdir=/\n--SGE_HGR_gpu=2.000000\n",
        "job_id=7\n--A=1\nA=2\n"}},
      {"gridengine_last_files", last_files, {std::string(kUsage), "8\n0\n", "26\n"}},
      {"gridengine_amount", amount, {"200M", "1.5g", "0100K", "0x1f", "1e9", "INFINITY"}},
      {"gridengine_binding", binding, {"pe_explicit:1,0:1,1:SCCScc", "0x00000001,,0xf0000000"}},
  };
}

}  // namespace pinfold::fuzz
