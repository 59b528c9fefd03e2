// What the agent answers, and to whom. A user sees their own jobs and root sees all; another's job
// is answered exactly as one that does not exist. docs/agent.md lists the routes.
#pragma once

#include <string>

#include "agent/recorder.h"
#include "agent/reports.h"
#include "agent/running.h"
#include "agent/server.h"
#include "config/config.h"

namespace pinfold::agent {

[[nodiscard]] Response answer(const Config& config, const Recorder& recorder, OtherHosts& others,
                              StoredReports& reports, const Peer& peer, const std::string& target);

}  // namespace pinfold::agent
