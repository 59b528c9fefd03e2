#include "execd_plugin/gridengine/tools/queries.h"

#include <chrono>
#include <thread>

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

Result<Consumables> find_complexes(const Query& query) {
  const std::vector<std::string_view> names = split(query.subject, ',');
  return read_complexes(TRY(query.output_of({"qconf", "-sc"})), {names.begin(), names.end()});
}

Result<helper::Reply> find_requests(const Query& query) {
  const Consumables known = TRY(find_complexes(query));
  if (known.empty()) return helper::Reply{};
  const std::string job = TRY(query.output_of({"qstat", "-xml", "-j", query.job}));
  return to_reply(TRY(with_requests(known, job)));
}

// Open Cluster Scheduler answers from a copy of its data, which may not yet show a job's start.
template <typename Read>
Result<helper::Reply> once_started(const Query& query, const std::vector<std::string>& command,
                                   const Read& read) {
  constexpr std::chrono::seconds kLongestPause(16);
  for (std::chrono::milliseconds pause(250);; pause *= 2) {
    Result<helper::Reply> reply = read(TRY(query.output_of(command)));
    if (!reply.failed_as(ErrorKind::master_silent) || pause > kLongestPause) return reply;
    std::this_thread::sleep_for(pause);
  }
}

Result<helper::Reply> find_grants(const Query& query) {
  const std::vector<std::string_view> parts = split(query.job, '@');
  const auto id = parts.size() == 2 ? as_job_id(std::string(parts[0])) : std::nullopt;
  if (!id) return Error{"only pinfold-shepherd runs this command"};
  const Consumables known = TRY(find_complexes(query));
  if (known.empty()) return helper::Reply{};
  return once_started(query, {"qstat", "-xml", "-j", concat(id->job)},
                      [&](const std::string& xml) -> Result<helper::Reply> {
                        return to_reply(TRY(with_grants(known, xml, *id, parts[1])));
                      });
}

Result<helper::Reply> find_sums(const Query& query) {
  const std::string pe = TRY(query.output_of({"qconf", "-sp", query.job}));
  return helper::Reply{{helper::kValue, sums_limits(pe, query.subject == "master") ? "1" : "0"}};
}

Result<helper::Reply> find_pe_flag(const Query& query) {
  const std::string pe = TRY(query.output_of({"qconf", "-sp", query.job}));
  return helper::Reply{{helper::kValue, has_flag(pe, query.subject) ? "1" : "0"}};
}

Result<helper::Reply> find_slots(const Query& query) {
  return once_started(
      query, {"qstat", "-xml", "-f", "-s", "rs", "-u", "*", "-q", "*@" + query.subject},
      [&](const std::string& xml) -> Result<helper::Reply> {
        const unsigned slots = TRY(slots_in(xml, query.job));
        if (slots > 0) return helper::Reply{{helper::kValue, concat(slots)}};
        return make_error(ErrorKind::master_silent,
                          "the qmaster lists no slot of this job on " + query.subject);
      });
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

Result<int> grants_command(cli::Arguments arguments) {
  return answer_query(arguments, find_grants);
}

Result<int> sums_command(cli::Arguments arguments) {
  return answer_query(arguments, find_sums);
}

Result<int> pe_flag_command(cli::Arguments arguments) {
  return answer_query(arguments, find_pe_flag);
}

Result<int> slots_command(cli::Arguments arguments) {
  return answer_query(arguments, find_slots);
}

}  // namespace pinfold::gridengine
