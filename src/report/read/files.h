// Which files of a directory hold reports.
#pragma once

#include <string>
#include <vector>

#include "base/directory.h"
#include "base/result.h"

namespace pinfold::accounting {

// NAME.jsonl, NAME.ndjson and NAME.json, with what rotation and compression have added, but no
// hidden file, which a writer has yet to finish. By name, and one file's generations oldest first.
Result<std::vector<std::string>> report_files(const Directory& directory);
// The same for reports.jsonl and its generations alone.
Result<std::vector<std::string>> spool_files(const Directory& spool);

}  // namespace pinfold::accounting
