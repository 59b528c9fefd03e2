// Notes on a cgroup's directory, as extended attributes. They go with the cgroup and cost no
// clean-up, and no disk. Root can always leave one, and other users from Linux 5.7, so they only
// stand in for a state directory that has failed, or that nobody can wait for.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/directory.h"

namespace pinfold::cgroup {

// Returns whether the kernel took it.
bool write_note(const Directory& cgroup, std::string_view name, std::string_view text);
// The same where there is no such note yet. Of several writers one wins, and the rest get EEXIST.
Status create_note(const Directory& cgroup, std::string_view name, std::string_view text);
void remove_note(const Directory& cgroup, std::string_view name);
[[nodiscard]] std::optional<std::string> read_note(const Directory& cgroup, std::string_view name);

}  // namespace pinfold::cgroup
