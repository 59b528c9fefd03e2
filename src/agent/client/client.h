// Asking pinfold-agent. Boost.Beast stays behind this header.
#pragma once

#include <string>

#include "base/result.h"

namespace pinfold::agent {

// The body of the answer to a GET of `target`. Any status but 200 is an error.
Result<std::string> ask_agent(const std::string& socket_path, const std::string& target);

}  // namespace pinfold::agent
