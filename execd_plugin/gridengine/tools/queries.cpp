#include "execd_plugin/gridengine/tools/queries.h"

#include "base/fd.h"
#include "base/text.h"
#include "execd_plugin/gridengine/tools/qmaster.h"
#include "helper/caller.h"
#include "hook/hook.h"

namespace pinfold::gridengine {
namespace {

struct Query {
  std::string bin_dir;
  std::string job;
  std::string subject;
  std::vector<std::string> variables;

  // Runs one of Grid Engine's commands.
  Result<std::string> output_of(std::vector<std::string> command) const {
    command.front() = concat(bin_dir, '/', command.front());
    const hook::Call call{.command = std::move(command),
                          .environment = variables,
                          .timeout = std::chrono::minutes(2),
                          .limit = kMaxFileSize};
    const auto outcome = hook::run(call);
    if (!outcome) return outcome.error().with_remedy("set bin_dir in pinfold.toml");
    if (outcome->succeeded()) return outcome->output;
    const Error error = hook::failure(call, *outcome);
    // Not the output, which can hold words that the job's user chose.
    if (outcome->errors.find("denied") == std::string::npos) {
      return error.with_kind(ErrorKind::master_silent);
    }
    return error.with_remedy("make this a submit host, with 'qconf -as'");
  }
};

Result<helper::Reply> find_requests(const Query& query) {
  const std::vector<std::string_view> names = split(query.subject, ',');
  const Consumables known =
      read_complexes(TRY(query.output_of({"qconf", "-sc"})), {names.begin(), names.end()});
  if (known.empty()) return helper::Reply{};
  const std::string job = TRY(query.output_of({"qstat", "-xml", "-j", query.job}));
  return to_reply(TRY(with_requests(known, job)));
}

Result<helper::Reply> find_slots(const Query& query) {
  const std::string queues = TRY(
      query.output_of({"qstat", "-xml", "-f", "-s", "rs", "-u", "*", "-q", "*@" + query.subject}));
  const unsigned slots = TRY(slots_in(queues, query.job));
  return helper::Reply{{helper::kValue, concat(slots)}};
}

Result<int> answer_query(cli::Arguments arguments, Result<helper::Reply> (*find)(const Query&)) {
  const helper::Caller caller;
  if (arguments.size() < 4) return Error{"only pinfold-shepherd runs this command"};
  TRY(caller.answer(
      find({arguments[1], arguments[2], arguments[3], {arguments.begin() + 4, arguments.end()}})));
  return 0;
}

}  // namespace

Result<int> requests_command(cli::Arguments arguments) {
  return answer_query(arguments, find_requests);
}

Result<int> slots_command(cli::Arguments arguments) {
  return answer_query(arguments, find_slots);
}

}  // namespace pinfold::gridengine
