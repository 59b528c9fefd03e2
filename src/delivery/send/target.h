// Handing one report to the site's directory or hook.
#pragma once

#include <cerrno>
#include <string>

#include "base/directory.h"
#include "base/result.h"
#include "config/delivery.h"

namespace pinfold::delivery {

// The code of an error which says that this report will not be taken, whenever it is offered.
inline constexpr int kRefusal = EBADMSG;

// `line` is the encoded report. Success means that the target has it for good.
Status send(const Settings& settings, const std::string& line);

// The delivery directory is never made: beneath a mount point that is not mounted, reports would be
// lost.
Result<Directory> open_directory(const std::string& path);
[[nodiscard]] std::string host_in_file_names();

}  // namespace pinfold::delivery
