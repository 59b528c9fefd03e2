#include "ledger/floating.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/each_entry.h"
#include "base/text.h"
#include "ledger/ledger.h"

namespace pinfold::ledger {
namespace {

constexpr int kMostTwinsTried = 8;
// What FUSE lists for every entry, if its server gives no inode numbers.
constexpr ino64_t kUnknownInode = 0xffffffff;

// "<pool key>\t<kind of cpuset>\t<root directory>". It is short, since ext4 keeps up to 59 bytes in
// the inode.
std::string mark_text(const Record& record) {
  const std::string key = pool_key(record.grant.job_class, record.grant.pool);
  const auto& all = record.root.hierarchies;
  const auto cpuset = std::ranges::find_if(all, [](const auto& one) { return one.has("cpuset"); });
  if (record.observed || record.grant.is_watched() || cpuset == all.end()) return key + "\tnone\t";
  const char* kind = cpuset->v2 ? "v2" : cpuset->has("noprefix") ? "noprefix" : "v1";
  return concat(key, '\t', kind, '\t', cpuset->directory);
}

std::string text_of(const Directory& floating, const dirent64& mark) {
  char text[PATH_MAX];
  const ssize_t size = readlinkat(floating.fd(), mark.d_name, text, sizeof text);
  return size < 0 ? std::string() : std::string(text, size);
}

// Returns whether one of the first few marks has `text`, and is now called `name` too.
bool link_to_twin(const Directory& floating, const std::string& text, const std::string& name) {
  int left = kMostTwinsTried;
  bool is_linked = false;
  each_entry_from_start(floating.fd(), [&](const dirent64& mark) {
    is_linked = text_of(floating, mark) == text &&
                linkat(floating.fd(), mark.d_name, floating.fd(), name.c_str(), 0) == 0;
    return !is_linked && --left > 0;
  });
  return is_linked;
}

}  // namespace

Status mark_floating(const Directory& floating, const Record& record) {
  const std::string name = to_string(record.id);
  const std::string text = mark_text(record);
  if (link_to_twin(floating, text, name)) return {};
  const auto is_there = [](int made) { return made == 0 || errno == EEXIST; };
  // An empty file needs no block of a full disk.
  if (is_there(symlinkat(text.c_str(), floating.fd(), name.c_str())) ||
      is_there(mknodat(floating.fd(), name.c_str(), S_IFREG | 0600, 0))) {
    return {};
  }
  return unwritable(os_error("make", name).during(floating.path()));
}

Result<std::map<std::string, std::vector<std::string>>> read_marks(const Directory& floating) {
  std::map<std::string, std::vector<std::string>> marks;
  std::map<ino64_t, std::vector<std::string>*> by_inode;
  const bool is_read = each_entry_from_start(floating.fd(), [&](const dirent64& mark) {
    auto*& names = by_inode[mark.d_ino];
    if (names == nullptr || mark.d_ino == kUnknownInode) names = &marks[text_of(floating, mark)];
    names->emplace_back(mark.d_name);
    return true;
  });
  if (!is_read) return os_error("list", floating.path());
  return marks;
}

std::optional<FloatingMark> decode_mark(std::string_view text) {
  const std::vector<std::string_view> cells = split(text, '\t');
  if (cells.size() != 3) return std::nullopt;
  FloatingMark mark{std::string(cells[0])};
  const std::string_view kind = cells[1];
  if (kind == "none") return mark;
  if (kind != "v2" && kind != "v1" && kind != "noprefix") return std::nullopt;
  mark.cpuset = {.v2 = kind == "v2", .directory = std::string(cells[2]), .controllers = {"cpuset"}};
  if (kind == "noprefix") mark.cpuset->controllers.emplace_back(kind);
  return mark;
}

}  // namespace pinfold::ledger
