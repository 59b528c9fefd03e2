#include "ledger/floating.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/text.h"
#include "ledger/ledger.h"

namespace pinfold::ledger {
namespace {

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

}  // namespace

Status mark_floating(const Directory& floating, const Record& record) {
  const std::string name = to_string(record.id);
  const auto is_there = [](int made) { return made == 0 || errno == EEXIST; };
  // An empty file needs no block of a full disk.
  if (is_there(symlinkat(mark_text(record).c_str(), floating.fd(), name.c_str())) ||
      is_there(mknodat(floating.fd(), name.c_str(), S_IFREG | 0600, 0))) {
    return {};
  }
  return unwritable(os_error("make", name).during(floating.path()));
}

std::string read_mark(const Directory& floating, const std::string& name) {
  char text[PATH_MAX];
  const ssize_t size = readlinkat(floating.fd(), name.c_str(), text, sizeof text);
  return size < 0 ? std::string() : std::string(text, size);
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
