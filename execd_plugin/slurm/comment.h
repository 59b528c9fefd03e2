// What Pinfold writes in a job's AdminComment and a node's Extra. Both belong to the site.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "placement/zones.h"
#include "report/read/whole.h"
#include "report/report.h"

namespace pinfold::slurm {

inline constexpr size_t kLongestField = 65535;  // in Slurm's database

// A few hundred bytes of JSON, and no more than 16 KiB whatever the job did.
// The first is about one node's part, and the second about all the parts that were reported.
[[nodiscard]] std::string compact(const report::Report& report);
[[nodiscard]] std::string compact(const accounting::Run& run, const accounting::Whole& whole);
[[nodiscard]] std::string compact(const placement::Zones& zones);

// The `field` with `json` in place of what we last put there. In a field that is empty or a JSON
// object, that is the member "pinfold". In any other it is one word, pinfold={...}. Fails where
// the result would not fit Slurm's database.
Result<std::string> put_beside(std::string_view field, const std::string& json);
// Whether the site has nothing in the field.
[[nodiscard]] bool holds_only_ours(std::string_view field);

// How many nodes the summary covers, if it is one that `pinfold publish` wrote.
[[nodiscard]] std::optional<size_t> published_nodes(std::string_view summary);
// What we last put in the field.
[[nodiscard]] std::string ours_in(std::string_view field);

// jobstats reads the whole field, so nothing can stand beside its summary.
inline constexpr std::string_view kJobstatsPrefix = "JS1:";

}  // namespace pinfold::slurm
