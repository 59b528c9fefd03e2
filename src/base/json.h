// nlohmann-json, taught our value types. It is slow to compile, so only .cpp files include this;
// headers declare their to_json and from_json with "base/json_fwd.h".
#pragma once

#include <cerrno>
#include <concepts>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>

#include "base/id_set.h"
#include "base/json_fwd.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"

namespace pinfold {
// Throws if `json` is a real number, and not a whole one from `least` to below `bound`.
void check_whole(const Json& json, double least, double bound);
}  // namespace pinfold

// The library would cast any real number to an integer, which is undefined where it does not fit.
// Whole ones pass, since tools that know only doubles write 4096 back as 4096.0.
template <typename T>
requires(std::integral<T> && !std::same_as<T, bool>) struct nlohmann::adl_serializer<T> {
  template <typename AnyJson>
  static void to_json(AnyJson& json, T value) {
    nlohmann::to_json(json, value);
  }
  static void from_json(const pinfold::Json& json, T& value) {
    using Limits = std::numeric_limits<T>;
    pinfold::check_whole(json, static_cast<double>(Limits::min()),
                         static_cast<double>(Limits::max()) + 1);
    nlohmann::from_json(json, value);
  }
};

namespace pinfold {

// One line. Bytes that are not UTF-8 are replaced.
[[nodiscard]] std::string dump(const Json& value);
// Throws where `text` is no JSON, or nests deeper than 64 levels.
[[nodiscard]] Json parse_json(std::string_view text);

// from_json functions throw, as the library has it. This is where that ends, as EBADMSG.
template <typename T>
Result<T> decode(std::string_view text) {
  try {
    return parse_json(text).get<T>();
  } catch (const std::exception& error) {
    return Error{.cause = printable(error.what()), .code = EBADMSG};
  }
}

// For from_json functions that call one of our parsers.
template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::invalid_argument(result.error().cause);
  return std::move(result).take();
}

// The member `key`, or null where there is none.
[[nodiscard]] const Json* find_member(const Json& object, const char* key);

// Leaves `value` alone where the member is missing or null, so that formats can grow.
template <typename T>
void read_member(const Json& object, const char* key, T& value) {
  if (const Json* member = find_member(object, key)) member->get_to(value);
}

void to_json(Json& json, Bytes size);
void from_json(const Json& json, Bytes& size);

template <typename Tag>
void to_json(Json& json, const IdSet<Tag>& set) {
  json = set.list();
}
template <typename Tag>
void from_json(const Json& json, IdSet<Tag>& set) {
  set = or_throw(IdSet<Tag>::parse(json.get_ref<const std::string&>()));
}

}  // namespace pinfold

// Unknown is null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(pinfold::Json& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
  static void from_json(const pinfold::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
  }
};

// Seconds, to the microsecond.
template <>
struct nlohmann::adl_serializer<pinfold::Duration> {
  static void to_json(pinfold::Json& json, pinfold::Duration span);
  static void from_json(const pinfold::Json& json, pinfold::Duration& span);
};

// A map by node id or by size is an object whose keys are decimal numbers.
template <typename Key, typename T>
requires std::same_as<Key, pinfold::NodeId> || std::same_as<Key, pinfold::Bytes>
struct nlohmann::adl_serializer<std::map<Key, T>> {
  static constexpr bool kBySize = std::same_as<Key, pinfold::Bytes>;

  static void to_json(pinfold::Json& json, const std::map<Key, T>& values) {
    json = pinfold::Json::object();
    for (const auto& [key, value] : values) {
      if constexpr (kBySize) {
        json[std::to_string(key.count)] = value;
      } else {
        json[std::to_string(key)] = value;
      }
    }
  }
  static void from_json(const pinfold::Json& json, std::map<Key, T>& values) {
    for (const auto& [key, value] : json.get_ref<const pinfold::Json::object_t&>()) {
      const auto number =
          pinfold::parse_integer<std::conditional_t<kBySize, uint64_t, uint16_t>>(key);
      if (!number) throw std::invalid_argument(pinfold::quote(key) + " is not a node id or a size");
      value.get_to(values[Key{*number}]);
    }
  }
};
