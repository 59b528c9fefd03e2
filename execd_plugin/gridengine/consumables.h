// What a job has of the site's own complexes. The spool files do not say, so the qmaster is asked,
// through pinfold-tools, which holds the libraries that this takes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "helper/reply.h"
#include "resource/job_id.h"

namespace pinfold::gridengine {

struct Consumable {
  std::string kind;    // YES (for each slot), JOB, HOST or NO, as `qconf -sc` has it
  std::string amount;  // as requested, or else the default; empty if there is neither
  std::vector<std::string> ids = {};  // those that it has on this host, of a resource map

  friend bool operator==(const Consumable&, const Consumable&) = default;
};
// By name. A complex that the cluster lacks is left out.
using Consumables = std::map<std::string, Consumable>;

// A qmaster that does not answer has the job rescheduled. One that refuses is the host's fault.
Result<Consumables> ask_qmaster(const std::string& bin_dir, uint64_t job,
                                const std::vector<std::string>& names);

// The same for Open Cluster Scheduler, where a job's requests and ids can differ from host to host.
Result<Consumables> ask_grants(const std::string& bin_dir, const JobId& id, const std::string& host,
                               const std::vector<std::string>& names);

// Whether execd sums the limits of such a task of this parallel environment over its slots.
Result<bool> ask_if_summed(const std::string& bin_dir, const std::string& pe, bool is_master);

// Whether the qmaster adds up the tasks of this parallel environment in one accounting record.
Result<bool> ask_if_summary(const std::string& bin_dir, const std::string& pe);

// How many slots the qmaster has given the job on `host`.
Result<unsigned> ask_slots(const std::string& bin_dir, const JobId& id, const std::string& host);

// The commands of pinfold-tools that those run, and the reply of the first two.
inline constexpr const char* kRequestsCommand = "gridengine-requests";
inline constexpr const char* kGrantsCommand = "gridengine-grants";
inline constexpr const char* kSumsCommand = "gridengine-sums";
inline constexpr const char* kPeFlagCommand = "gridengine-pe-flag";
inline constexpr const char* kSlotsCommand = "gridengine-slots";
[[nodiscard]] helper::Reply to_reply(const Consumables& consumables);
[[nodiscard]] Consumables consumables_in(const helper::Reply& reply);

// Those of our variables that a Grid Engine command needs to find its qmaster, as "NAME=value".
[[nodiscard]] std::vector<std::string> cell_variables();

}  // namespace pinfold::gridengine
