// Writing to a file that a job's user has chosen.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

namespace pinfold::shepherd {

// For a process that has only that user's rights, and that nobody waits for long. It makes no file,
// opens one only if `is_fit` says so, and gives up on a full pipe or disk without a word.
void append_to_user_file(const std::string& path, const std::string& text,
                         const std::function<bool(const struct stat&)>& is_fit);

}  // namespace pinfold::shepherd
