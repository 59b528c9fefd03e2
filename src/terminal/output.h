// What commands write to their standard streams.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace pinfold {

// To standard output.
Status print(std::string_view text);
// "pinfold: `message`" to standard error, in one write.
void say(std::string_view message);

using Rows = std::vector<std::vector<std::string>>;
// Lines of aligned columns, each line after `indent`.
[[nodiscard]] std::string table(const Rows& rows, std::string_view indent = {});

}  // namespace pinfold
