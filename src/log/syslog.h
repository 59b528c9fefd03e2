// Where "base/log.h" writes to. spdlog stays behind this header.
#pragma once

namespace pinfold::log {

// To the facility `daemon`, under the name of this program. It never waits for the log daemon. A
// message that equals the last one is written once a minute.
void to_syslog();
// The same, and notices go to standard error too.
void to_syslog_as_command();
// The same, and everything goes to standard error too, unless systemd sends that to the same
// journal.
void to_syslog_and_stderr();

}  // namespace pinfold::log
