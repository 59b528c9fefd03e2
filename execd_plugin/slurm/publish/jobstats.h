// The summary that jobstats keeps in a job's AdminComment: "JS1:", and then gzipped JSON in base64.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "report/read/whole.h"

namespace pinfold::slurm {

// `ours` is Pinfold's own summary. It goes inside, as the member "pinfold", where jobstats does not
// look. Fails where the result would not fit Slurm's database.
Result<std::string> jobstats_comment(const accounting::Run& run, const accounting::Whole& whole,
                                     const std::string& ours);

// That member, which is empty where jobstats has only noted that it has no figures. Unset for a
// summary that jobstats wrote, or that cannot be read.
[[nodiscard]] std::optional<std::string> ours_in_jobstats_comment(std::string_view field);

}  // namespace pinfold::slurm
