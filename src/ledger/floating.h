// The marks in floating/, one for each job whose CPUs follow its pool.
//
// A mark is a symbolic link that leads nowhere. Its text, which one system call reads, says enough
// to move the job without its journal. Marks with one text are mostly names of one inode, so that
// the text is read once. Earlier releases make empty files, and read only the names.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/directory.h"
#include "base/result.h"
#include "cgroup/root.h"
#include "ledger/record.h"

namespace pinfold::ledger {

struct FloatingMark {
  std::string pool_key;
  // Where the job's cpuset is. Unset if Pinfold does not bind the job.
  std::optional<cgroup::Hierarchy> cpuset;
};

// A mark that is there already stays.
Status mark_floating(const Directory& floating, const Record& record);

// The marks' names, by their text. Jobs of one pool and one root have the same text, and a mark
// that is no link has an empty one.
Result<std::map<std::string, std::vector<std::string>>> read_marks(const Directory& floating);
[[nodiscard]] std::optional<FloatingMark> decode_mark(std::string_view text);

}  // namespace pinfold::ledger
