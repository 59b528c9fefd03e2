// Where `pinfold report` reads. Reports hold command lines, so the host's files are closed to
// ordinary users, and pinfold-agent hands each of them their own.
#pragma once

#include "options/parser.h"
#include "report/read/reader.h"

namespace pinfold::cli {

enum class Reach : bool { everyone, own_jobs };

// Reads the operands, or without any the caller's spool and the host's.
Result<Reach> read_sources(const Invocation& invocation, accounting::Reader& reader);

}  // namespace pinfold::cli
