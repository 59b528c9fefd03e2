// Reading a directory without allocating, so that it may be done between fork and exec.
#pragma once

#include <dirent.h>
#include <unistd.h>

#include <string_view>

#include "base/system_calls.h"

namespace pinfold {

// Calls `visit` with each dirent64 but "." and "..", from the descriptor's position on, for as long
// as it returns true. Returns false, with errno set, if the directory cannot be read.
template <typename Visit>
bool each_entry(int directory, Visit visit) {
  alignas(dirent64) char buffer[8192];
  ssize_t size = 0;
  while ((size = read_entries(directory, buffer, sizeof buffer)) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(buffer + at);
      at += entry.d_reclen;
      const std::string_view name = entry.d_name;
      if (name != "." && name != ".." && !visit(entry)) return true;
    }
  }
  return size == 0;
}

// The same, from the first entry on.
template <typename Visit>
bool each_entry_from_start(int directory, Visit visit) {
  return lseek(directory, 0, SEEK_SET) == 0 && each_entry(directory, visit);
}

}  // namespace pinfold
