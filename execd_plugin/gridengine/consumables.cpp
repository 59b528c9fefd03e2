#include "execd_plugin/gridengine/consumables.h"

#include <cstdlib>

#include "base/text.h"
#include "helper/process.h"
#include "helper/programs.h"

namespace pinfold::gridengine {
namespace {

constexpr const char* kComplexField = "complex";
constexpr const char* kIdField = "id";

Result<helper::Reply> call_query(helper::Command command) {
  command.insert(command.begin(), helper::kToolsProgram);
  for (const std::string& variable : cell_variables()) command.push_back(variable);
  return helper::call(command, std::chrono::minutes(5));
}

}  // namespace

Result<Consumables> ask_qmaster(const std::string& bin_dir, uint64_t job,
                                const std::vector<std::string>& names) {
  return consumables_in(
      TRY(call_query({kRequestsCommand, bin_dir, concat(job), join(names, ",")})));
}

Result<Consumables> ask_grants(const std::string& bin_dir, const JobId& id, const std::string& host,
                               const std::vector<std::string>& names) {
  return consumables_in(
      TRY(call_query({kGrantsCommand, bin_dir, concat(id, '@', host), join(names, ",")})));
}

Result<bool> ask_if_summed(const std::string& bin_dir, const std::string& pe, bool is_master) {
  const char* task = is_master ? "master" : "slave";
  return helper::value_of(TRY(call_query({kSumsCommand, bin_dir, pe, task}))) == "1";
}

Result<bool> ask_if_summary(const std::string& bin_dir, const std::string& pe) {
  return helper::value_of(TRY(call_query({kPeFlagCommand, bin_dir, pe, "accounting_summary"}))) ==
         "1";
}

Result<unsigned> ask_slots(const std::string& bin_dir, const JobId& id, const std::string& host) {
  const helper::Reply reply = TRY(call_query({kSlotsCommand, bin_dir, to_string(id), host}));
  const unsigned slots = parse_integer<unsigned>(helper::value_of(reply)).value_or(0);
  if (slots > 0) return slots;
  return Error{concat("the qmaster lists no slot of this job on ", host)};
}

helper::Reply to_reply(const Consumables& consumables) {
  helper::Reply reply;
  for (const auto& [name, consumable] : consumables) {
    reply.push_back(
        {kComplexField, concat(name, ' ', consumable.kind, ' ', printable(consumable.amount))});
    for (const std::string& id : consumable.ids) {
      reply.push_back({kIdField, concat(name, ' ', printable(id))});
    }
  }
  return reply;
}

Consumables consumables_in(const helper::Reply& reply) {
  Consumables consumables;
  for (const helper::Field& field : reply) {
    if (field.name != kComplexField && field.name != kIdField) continue;
    std::string_view rest = field.value;
    Consumable& consumable = consumables[std::string(take_word(rest))];
    if (field.name == kIdField) {
      consumable.ids.emplace_back(rest);
    } else {
      consumable.kind = take_word(rest);
      consumable.amount = rest;
    }
  }
  return consumables;
}

std::vector<std::string> cell_variables() {
  std::vector<std::string> variables;
  for (const char* name : {"SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT"}) {
    if (const char* value = std::getenv(name)) variables.push_back(concat(name, '=', value));
  }
  return variables;
}

}  // namespace pinfold::gridengine
