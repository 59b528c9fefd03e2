// How placement says no.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace pinfold::placement {

// The request does not fit now. place() goes on to ask whether it ever could.
[[nodiscard]] inline Error refusal(std::string cause) {
  return make_error(ErrorKind::no_room, std::move(cause));
}

[[nodiscard]] inline Error shortage(std::string_view what, std::string_view asked,
                                    std::string_view free) {
  return refusal(concat("not enough ", what, ": ", asked, " asked for, ", free, " free"));
}

}  // namespace pinfold::placement
