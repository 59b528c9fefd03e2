// The one format in which a helper answers. A reply is lines of text, each a name and a value:
//
//     <name> <value>                          as many as the helper has to say
//     done                                    the end of a reply
//     error <kind> <errno> <cause>\t<remedy>  the end of one that failed
//
// After an upgrade, a process that is still running calls the new helpers. So names, like the
// helpers' commands and options, may be added and never changed, and a reader skips what it does
// not know.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace pinfold::helper {

struct Field {
  std::string name;        // one word
  std::string value = {};  // holds no newline

  friend bool operator==(const Field&, const Field&) = default;
};

using Reply = std::vector<Field>;

// The field of a helper that has one thing to say.
inline constexpr const char* kValue = "value";
inline constexpr const char* kDone = "done";
inline constexpr const char* kError = "error";

[[nodiscard]] std::string encode(const Reply& reply);
[[nodiscard]] Reply decode(std::string_view text);
// Splits off the first word.
[[nodiscard]] Field decode_line(std::string_view line);

[[nodiscard]] Field to_field(const Error& error);
[[nodiscard]] Error to_error(const Field& field);

// Of the first field with this name. Empty if there is none.
[[nodiscard]] std::string value_of(const Reply& reply, std::string_view name = kValue);

}  // namespace pinfold::helper
