// Asking whether a directory answers, before work that would hang there.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::helper {

// A dead server holds up both, and a frozen file system only writes.
enum class Access : bool { read, write };

// Returns when the file system of `path`, or of its nearest parent, has answered, even with an
// error. It changes nothing there.
void await_answer(const std::string& path, Access access);
// The same, as DiskWork. The error calls the directory "`name` `path`".
Status check_answers(std::string_view name, const std::string& path, Access access,
                     Duration timeout);

}  // namespace pinfold::helper
