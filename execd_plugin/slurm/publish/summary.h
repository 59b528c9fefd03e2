// What goes into the AdminComment of one run of a whole job. All of it is pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "execd_plugin/slurm/master/database.h"
#include "report/read/whole.h"

namespace pinfold::slurm {

enum class SummaryFormat : bool { pinfold, jobstats };

// The records are those of the run's components. They say which nodes it had, and why it ended.
[[nodiscard]] accounting::Whole whole_by_records(const accounting::Run& run,
                                                 const std::vector<const Record*>& records);

// How many nodes the summary in the field covers, if `pinfold publish` wrote it.
[[nodiscard]] size_t nodes_published_in(const std::string& field);

// The `field` with the run's summary. It is unchanged if it has a summary that jobstats wrote, or
// one of ours that covers more nodes.
Result<std::string> with_summary(const std::string& field, const accounting::Run& run,
                                 const accounting::Whole& whole, SummaryFormat format);

}  // namespace pinfold::slurm
