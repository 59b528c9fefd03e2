// A TOML file as a plain tree that remembers its lines. toml++ stays behind this header.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace pinfold::config {

struct Value {
  enum class Type { string, integer, real, boolean, array, table, other };

  Type type = Type::table;
  std::string key;   // in its table; an array's items have the array's
  std::string text;  // of a string, number or boolean
  unsigned line = 0;
  std::vector<Value> children;  // in the order of the file
};

// Errors here and below begin with the line: "3: ...".
Result<Value> parse_document(std::string_view text);

// Says that `error` is about `value`.
[[nodiscard]] Error at(const Value& value, const Error& error);

struct Key {
  std::string_view name;
  std::function<Status(const Value&)> read;
};

// Hands each member of `table` to its key, and refuses a member that has none.
Status read_table(const Value& table, const std::vector<Key>& keys);
// For a table whose keys the site chooses, or an array.
Status read_each(const Value& parent, Value::Type type,
                 const std::function<Status(const Value&)>& read);

Result<bool> as_boolean(const Value& value);
// A string, or a number as it was written.
Result<std::string> as_text(const Value& value);
Result<std::string> absolute_path(const std::string& text);

// A reader that stores what `parse` makes of a value's text in `target`.
template <typename T, typename Parse>
auto into(T& target, Parse parse) {
  return [&target, parse](const Value& value) -> Status {
    auto parsed = parse(TRY(as_text(value)));
    if (!parsed) return at(value, parsed.error());
    target = std::move(parsed).take();
    return {};
  };
}

inline auto into(bool& target) {
  return [&target](const Value& value) -> Status {
    target = TRY(as_boolean(value));
    return {};
  };
}

}  // namespace pinfold::config
