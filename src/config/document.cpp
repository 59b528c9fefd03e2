#include "config/document.h"

#include <version>

#ifdef __cpp_lib_to_chars
#define TOML_FLOAT_CHARCONV 1  // streams would bring 300 KiB of locales into every supervisor
#endif
#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"

namespace pinfold::config {
namespace {

// toml++ bounds nested values, but recurses without bound on a key such as a.a.a...
constexpr size_t kMostDotsInLine = 256;

Value convert(const toml::node& node, std::string_view key) {
  Value value{
      .type = Value::Type::other, .key = std::string(key), .line = node.source().begin.line};
  if (const auto* table = node.as_table()) {
    value.type = Value::Type::table;
    for (const auto& [name, child] : *table) value.children.push_back(convert(child, name.str()));
    std::ranges::stable_sort(value.children, {}, &Value::line);
  } else if (const auto* array = node.as_array()) {
    value.type = Value::Type::array;
    for (const toml::node& item : *array) value.children.push_back(convert(item, key));
  } else if (const auto* string = node.as_string()) {
    value.type = Value::Type::string;
    value.text = string->get();
  } else if (const auto* integer = node.as_integer()) {
    value.type = Value::Type::integer;
    value.text = std::to_string(integer->get());
  } else if (const auto* real = node.as_floating_point()) {
    value.type = Value::Type::real;
    value.text = std::to_string(real->get());
  } else if (const auto* boolean = node.as_boolean()) {
    value.type = Value::Type::boolean;
    value.text = boolean->get() ? "true" : "false";
  }
  return value;
}

}  // namespace

Result<Value> parse_document(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return Error{"1: the file is UTF-16", "save it as UTF-8", EINVAL};
  }
  unsigned number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).starts_with('#')) continue;
    if (static_cast<size_t>(std::ranges::count(line, '.')) > kMostDotsInLine) {
      return Error{concat(number, ": the line has over ", kMostDotsInLine, " dots"),
                   "split it into several", EINVAL};
    }
  }
  const toml::parse_result parsed = toml::parse(text);
  if (parsed) return convert(parsed.table(), "");
  return Error{
      concat(parsed.error().source().begin.line, ": ", printable(parsed.error().description())),
      "write TOML, with text in straight quotes, such as reserved_memory = \"2G\"", EINVAL};
}

Error at(const Value& value, const Error& error) {
  return error.during(concat(value.line, ": ", printable(value.key, 80)));
}

Status read_table(const Value& table, const std::vector<Key>& keys) {
  return read_each(table, Value::Type::table, [&](const Value& member) -> Status {
    const auto key = std::ranges::find(keys, member.key, &Key::name);
    if (key != keys.end()) return key->read(member);
    std::vector<std::string_view> names;
    names.reserve(keys.size());
    for (const Key& known : keys) names.push_back(known.name);
    return at(member, {"unknown key", "choose from " + join(names, ", "), EINVAL});
  });
}

Status read_each(const Value& parent, Value::Type type,
                 const std::function<Status(const Value&)>& read) {
  if (parent.type != type) {
    if (type == Value::Type::array)
      return at(parent, {"not a list", "write [\"a\", \"b\"]", EINVAL});
    return at(parent, {"not a table", concat("write [", printable(parent.key), "] above its keys"),
                       EINVAL});
  }
  for (const Value& child : parent.children) TRY(read(child));
  return {};
}

Result<bool> as_boolean(const Value& value) {
  if (value.type == Value::Type::boolean) return value.text == "true";
  return at(value, {"not a boolean", "write true or false, without quotes", EINVAL});
}

Result<std::string> as_text(const Value& value) {
  using enum Value::Type;
  const bool scalar = value.type == string || value.type == integer || value.type == real;
  if (scalar && value.text.find('\0') == std::string::npos) return value.text;
  return at(value, {"not text or a number", "write one value, in quotes", EINVAL});
}

Result<std::string> absolute_path(const std::string& text) {
  if (text.starts_with('/')) return text;
  return Error{concat(quote(text), " is not an absolute path"), "start it with /", EINVAL};
}

}  // namespace pinfold::config
