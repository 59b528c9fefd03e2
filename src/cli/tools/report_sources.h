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
  host,     // at running jobs; without operands, in the delivery directory if no spool has the job
  cluster,  // the same, but also if a spool has it
};

// Reads the operands, or without any the caller's spool and the host's.
Result<Visibility> read_sources(const Invocation& invocation, Reach reach,
                                accounting::Reader& reader);

}  // namespace pinfold::cli
