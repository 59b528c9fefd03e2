#include "base/json.h"

#include <cmath>

namespace pinfold {
namespace {

constexpr int kMaxDepth = 64;

// Copying or dumping a value recurses, so depth is bounded before one is built.
bool nests_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return depth > kMaxDepth;
}

}  // namespace

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) {
  if (nests_too_deep(text)) throw std::invalid_argument(concat("nested over ", kMaxDepth, " deep"));
  return Json::parse(text);
}

const Json* find_member(const Json& object, const char* key) {
  if (!object.is_object()) throw std::invalid_argument(concat("no object around '", key, "'"));
  const auto member = object.find(key);
  return member == object.end() || member->is_null() ? nullptr : &*member;
}

void check_whole(const Json& json, double least, double bound) {
  if (!json.is_number_float()) return;
  const auto real = json.get<double>();
  if (real >= least && real < bound && std::round(real) == real) return;
  throw std::invalid_argument(dump(json) + " is not a whole number, or is too large");
}

void to_json(Json& json, Bytes size) {
  json = size.count;
}

void from_json(const Json& json, Bytes& size) {
  if (!json.is_number_unsigned() && !json.is_number_float())
    throw std::invalid_argument("a size is not a whole number");
  json.get_to(size.count);
}

}  // namespace pinfold

void nlohmann::adl_serializer<pinfold::Duration>::to_json(pinfold::Json& json,
                                                          pinfold::Duration span) {
  json = static_cast<double>(span / std::chrono::microseconds(1)) / 1e6;
}

void nlohmann::adl_serializer<pinfold::Duration>::from_json(const pinfold::Json& json,
                                                            pinfold::Duration& span) {
  const double seconds = json.get<double>();
  if (seconds < 0 || seconds > 9e9) throw std::invalid_argument("a duration is out of range");
  span = std::chrono::round<std::chrono::microseconds>(std::chrono::duration<double>(seconds));
}
