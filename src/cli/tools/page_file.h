// The file that --html names. It is replaced whole or not at all.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/directory.h"

namespace pinfold::cli {

class PageFile {
 public:
  // Changes nothing yet, but finds most faults before the reports are read. "-" is standard output.
  static Result<PageFile> open(const std::string& path);
  Status write(std::string_view page) const;

 private:
  Directory directory_;  // unset for standard output
  std::string name_;
  mode_t mode_ = 0;
};

}  // namespace pinfold::cli
