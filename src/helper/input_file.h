// A program's standard input. As a file, it needs no writer that could block or take a SIGPIPE.
#pragma once

#include <string_view>

#include "base/fd.h"

namespace pinfold::helper {

Result<Fd> input_file(std::string_view input);

}  // namespace pinfold::helper
