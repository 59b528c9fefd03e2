// The far side of ask_qmaster() and ask_slots():
//   pinfold-qmaster requests BIN_DIR JOB NAME[,NAME]... [VARIABLE=VALUE]...
//   pinfold-qmaster slots BIN_DIR JOB.TASK HOST [VARIABLE=VALUE]...
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "execd_plugin/gridengine/failure.h"
#include "execd_plugin/gridengine/tools/qmaster.h"
#include "hook/hook.h"

namespace pinfold::gridengine {
namespace {

Result<std::string> query(std::vector<std::string> command,
                          const std::vector<std::string>& variables) {
  const hook::Call call{.command = std::move(command),
                        .environment = variables,
                        .timeout = std::chrono::minutes(2),
                        .limit = kMaxFileSize};
  const auto outcome = hook::run(call);
  if (!outcome) return outcome.error().with_remedy("set bin_dir in pinfold.toml");
  if (outcome->succeeded()) return outcome->output;
  const Error error = hook::failure(call, *outcome);
  // Not the output, which can hold the owner's words.
  if (outcome->errors.find("denied") == std::string::npos) return blame(Failed::rescheduled, error);
  return error.with_remedy("make this a submit host, with 'qconf -as'");
}

Result<Consumables> answer(const std::vector<std::string>& arguments) {
  enum Argument { kQuestion = 1, kBinDir, kJob, kSubject, kVariables };
  if (arguments.size() < kVariables) return Error{"only pinfold-shepherd runs this program"};
  const std::string& bin_dir = arguments[kBinDir];
  const std::vector<std::string> variables(arguments.begin() + kVariables, arguments.end());
  if (arguments[kQuestion] == "slots") {
    const std::string queues = TRY(query(
        {bin_dir + "/qstat", "-xml", "-f", "-s", "rs", "-u", "*", "-q", "*@" + arguments[kSubject]},
        variables));
    return Consumables{{"slots", {"YES", concat(TRY(slots_in(queues, arguments[kJob])))}}};
  }

  const std::vector<std::string_view> names = split(arguments[kSubject], ',');
  const Consumables known = read_complexes(TRY(query({bin_dir + "/qconf", "-sc"}, variables)),
                                           {names.begin(), names.end()});
  if (known.empty()) return known;
  return with_requests(known,
                       TRY(query({bin_dir + "/qstat", "-xml", "-j", arguments[kJob]}, variables)));
}

}  // namespace
}  // namespace pinfold::gridengine

int main(int argc, char** argv) {
  using namespace pinfold;
  const std::string text = gridengine::encode_answer(gridengine::answer({argv, argv + argc}));
  return write_all(STDOUT_FILENO, text, "standard output") ? 0 : 1;
}
