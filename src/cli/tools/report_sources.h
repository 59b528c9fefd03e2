// Where `pinfold report` reads. Reports hold command lines, so ordinary users cannot read the
// host's files, and pinfold-agent gives each user their own reports.
#pragma once

#include "options/parser.h"
#include "report/read/reader.h"

namespace pinfold::cli {

enum class Visibility : bool { everyone, own_jobs };

// Where else a search for one job looks.
enum class Reach {
  ended,    // nowhere
  host,     // as `cluster`, but only if the operands or the spools have no report of the job
  cluster,  // at running jobs, and without operands in the delivery directory
};

// Reads the operands, or without any the caller's spool and the host's.
Result<Visibility> read_sources(const Invocation& invocation, Reach reach,
                                accounting::Reader& reader);

}  // namespace pinfold::cli
