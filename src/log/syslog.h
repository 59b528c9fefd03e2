// Where "base/log.h" writes to. spdlog stays behind this header.
#pragma once

namespace pinfold::log {

// To the facility `daemon`, under the name of this program. A message that repeats is written once
// a minute. A process that logs nothing opens nothing.
void to_syslog();
// The same, and to standard error too, unless systemd sends that to the same journal.
void to_syslog_and_stderr();

}  // namespace pinfold::log
