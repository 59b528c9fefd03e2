// Comparing paths by the files that they lead to.
#pragma once

#include <sys/stat.h>

#include <string>

namespace pinfold {

// False if either is missing.
[[nodiscard]] inline bool is_same_file(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace pinfold
