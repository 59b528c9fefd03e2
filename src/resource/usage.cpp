#include "resource/usage.h"

#include <algorithm>

#include "base/json_object.h"
#include "resource/figures.h"

namespace pinfold {
namespace {

template <typename T>
void raise_peak(std::optional<T>& peak, const std::optional<T>& value) {
  peak = std::max(peak, value);
}

void raise_peak(std::optional<BytesByNode>& peaks, const std::optional<BytesByNode>& values) {
  if (!values) return;
  if (!peaks) peaks.emplace();
  for (const auto& [node, size] : *values) (*peaks)[node] = std::max((*peaks)[node], size);
}

Json& make_member_at(Json& object, const figures::Path& path) {
  Json* member = &object;
  for (const char* key : path) {
    if (key == nullptr) continue;
    if (member->is_null()) *member = object_with_room(8);
    member = &(*member)[key];
  }
  return *member;
}

const Json* find_member_at(const Json& object, const figures::Path& path) {
  const Json* member = &object;
  for (const char* key : path) {
    if (key != nullptr && member != nullptr) member = find_member(*member, key);
  }
  return member;
}

}  // namespace

void Usage::raise_peaks(const Usage& other) {
  figures::for_each([&]<typename Row>(const Row& row, const figures::Names&) {
    if constexpr (figures::IsPeak<Row>) raise_peak(row.saved(*this), row.saved(other));
  });
}

void Usage::raise_peaks(const Gauges& now) {
  figures::for_each([&]<typename Row>(const Row& row, const figures::Names&) {
    if constexpr (figures::IsPeak<Row>) raise_peak(row.saved(*this), now.*row.gauge);
  });
}

void to_json(Json& json, const Usage& usage) {
  figures::for_each([&]<typename Row>(const Row& row, const figures::Names& names) {
    if constexpr (figures::IsSaved<Row>) make_member_at(json, names.json) = row.saved(usage);
  });
}

void from_json(const Json& json, Usage& usage) {
  figures::for_each([&]<typename Row>(const Row& row, const figures::Names& names) {
    if constexpr (figures::IsSaved<Row>) {
      if (const Json* member = find_member_at(json, names.json)) member->get_to(row.saved(usage));
    }
  });
}

}  // namespace pinfold
