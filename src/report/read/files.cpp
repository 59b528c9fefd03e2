#include "report/read/files.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/text.h"
#include "report/spool.h"

namespace pinfold::accounting {
namespace {

struct Name {
  std::string_view stem;
  int64_t order = 0;  // NAME-20260105 and NAME.2 come before NAME.1, and that before NAME
  std::string_view date;

  friend auto operator<=>(const Name&, const Name&) = default;
};

std::optional<Name> parse_name(std::string_view name) {
  if (name.starts_with('.')) return std::nullopt;
  // We cannot unpack all of these, but must say so rather than leave their reports out.
  for (const std::string_view packed : {".gz", ".bz2", ".xz", ".zst"}) {
    if (name.ends_with(packed)) name.remove_suffix(packed.size());
  }
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789.-") + 1);
  if (!stem.ends_with(".jsonl") && !stem.ends_with(".ndjson") && !stem.ends_with(".json"))
    return std::nullopt;
  const std::string_view added = name.substr(stem.size());
  if (added.empty()) return Name{stem};
  const auto number = added[0] == '.' ? parse_integer<uint32_t>(added.substr(1)) : std::nullopt;
  return number ? Name{stem, -int64_t{*number}} : Name{stem, INT64_MIN, added};
}

}  // namespace

Result<std::vector<std::string>> report_files(const Directory& directory) {
  const std::vector<std::string> all = TRY(directory.list());
  // A delivery directory has a file for each host and day, so each name is parsed only once.
  std::vector<std::pair<Name, std::string_view>> parsed;
  for (const std::string& name : all) {
    if (const auto parts = parse_name(name)) parsed.emplace_back(*parts, name);
  }
  std::ranges::sort(parsed);
  std::vector<std::string> names;
  names.reserve(parsed.size());
  for (const auto& [parts, name] : parsed) names.emplace_back(name);
  return names;
}

Result<std::vector<std::string>> spool_files(const Directory& spool) {
  std::vector<std::string> names = TRY(report_files(spool));
  std::erase_if(names,
                [](const std::string& name) { return !name.starts_with(report::kSpoolFile); });
  return names;
}

}  // namespace pinfold::accounting
