// pinfold-devices is the one program that calls into drivers. It ends when its caller does.
#pragma once

#include <string>

#include "helper/process.h"

namespace pinfold::device {

inline constexpr const char* kDevicesProgram = "pinfold-devices";

// As Process::read(), but an end without an answer is put down to the driver.
Result<std::string> read_value(helper::Process& process, Duration deadline);

}  // namespace pinfold::device
