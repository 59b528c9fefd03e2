#include "execd_plugin/gridengine/tools/qmaster.h"

#include <algorithm>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "base/text.h"
#include "execd_plugin/gridengine/dialect.h"
#include "execd_plugin/gridengine/failure.h"

namespace pinfold::gridengine {
namespace {

using boost::property_tree::ptree;

Result<ptree> parse_xml(const std::string& xml) {
  try {
    ptree document;
    std::istringstream stream(xml);
    read_xml(stream, document);
    return document;
  } catch (const boost::property_tree::ptree_error& error) {
    return bad_job(concat("qstat's XML for the job cannot be read: ", printable(error.what())),
                   "see 'qstat -j JOB -xml'");
  }
}

void note_requests(const ptree& list, Consumables& consumables) {
  // Of two requests for one complex the qmaster books the first, which so comes last here.
  for (auto request = list.rbegin(); request != list.rend(); ++request) {
    const auto found = consumables.find(request->second.get("CE_name", ""));
    if (found != consumables.end()) found->second.amount = request->second.get("CE_stringval", "");
  }
}

}  // namespace

Consumables read_complexes(std::string_view table, const std::vector<std::string>& names) {
  enum Column { kName, kKind = 5, kDefault };
  Consumables consumables;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> row = words(line);
    if (row.size() <= kDefault || std::ranges::find(names, row[kName]) == names.end()) continue;
    const bool has_default = row[kKind] != "NO" && parse_amount(row[kDefault]).value_or(0) > 0U;
    consumables[std::string(row[kName])] = {std::string(row[kKind]),
                                            std::string(has_default ? row[kDefault] : "")};
  }
  return consumables;
}

Result<Consumables> with_requests(Consumables consumables, const std::string& xml) {
  const ptree document = TRY(parse_xml(xml));
  const auto job = document.get_child_optional("detailed_job_info.djob_info.element");
  if (!job) return make_error(ErrorKind::master_silent, "the qmaster does not know the job");
  if (const auto list = job->get_child_optional("JB_hard_resource_list")) {
    note_requests(*list, consumables);
  }
  return consumables;
}

Result<unsigned> slots_in(const std::string& xml, std::string_view job) {
  const ptree document = TRY(parse_xml(xml));
  const ptree none;
  unsigned slots = 0;
  for (const auto& queue : document.get_child("job_info.queue_info", none)) {
    for (const auto& [tag, row] : queue.second) {
      if (concat(row.get("JB_job_number", ""), '.', row.get("tasks", "1")) != job) continue;
      slots += parse_integer<unsigned>(row.get("slots", "")).value_or(0);
    }
  }
  return slots;
}

}  // namespace pinfold::gridengine
