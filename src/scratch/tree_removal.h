// Removing, as root, a tree that a user has filled.
//
// It follows no link and enters no mount. It holds three descriptors however deep the tree is, and
// never climbs through "..": each subdirectory is first renamed into the top directory, which only
// root can enter. The kernel refuses to rename a mount point.
#pragma once

#include <string>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::scratch {

struct Removed {
  Bytes size;
  bool is_complete = false;  // or else the deadline came first, or another process is at work there
};

// `top` must be root's and closed to others, or else it is none of ours and counts as gone.
// What was removed so far is in `removed` after an error too.
Status remove_tree(const std::string& top, Duration deadline, Removed& removed);

}  // namespace pinfold::scratch
