#include "topology/host.h"

#include <cerrno>

#include "base/directory.h"
#include "base/log.h"
#include "base/seal.h"
#include "base/text.h"
#include "helper/process.h"
#include "helper/programs.h"
#include "proc/host.h"
#include "topology/compact.h"

namespace pinfold::topology {
namespace {

constexpr const char* kCacheFile = "topology";
constexpr Format kCacheFormat{"topology", 1};
constexpr Duration kDiscoveryTimeout = std::chrono::minutes(2);

// Changes with a reboot, with CPU or memory hotplug, and with the total of huge pages. The word at
// its end keeps apart the caches of release 0.1.0, which know no isolated CPU and no GPU memory.
Result<std::string> hardware_stamp() {
  const std::string cpus = TRY(read_file("/sys/devices/system/cpu/online"));
  // A kernel built without NUMA has no such file.
  const std::string nodes = read_file("/sys/devices/system/node/has_memory").value_or("");
  const std::string memory = TRY(read_file("/proc/meminfo"));
  return concat(TRY(proc::boot_id()), '/', trim(cpus), '/', trim(nodes), '/',
                field(memory, "MemTotal").value_or(""), '/', field(memory, "Hugetlb").value_or(""),
                "/notes;");
}

// Huge pages can move to another node or size and keep their total. Some pool then shrinks, so the
// empty ones need no look, and a host without huge pages pays nothing.
bool huge_pages_moved(const Topology& topology) {
  for (const Node& node : topology.nodes) {
    for (const auto& [page, amount] : node.huge_pages) {
      if (amount == Bytes{}) continue;
      const auto count =
          read_file(concat("/sys/devices/system/node/node", node.id, "/hugepages/hugepages-",
                           page.count / 1024, "kB/nr_hugepages"));
      if (count && parse_integer<uint64_t>(trim(*count)) != amount.count / page.count) return true;
    }
  }
  return false;
}

Result<Topology> read_cache(const std::string& state_dir, std::string_view stamp) {
  const Error stale{.cause = "the hardware has changed", .code = ESTALE};
  const std::string file = TRY(read_file(concat(state_dir, '/', kCacheFile)));
  const std::string_view payload = TRY(unseal(kCacheFormat, file));
  if (!payload.starts_with(stamp)) return stale;
  Topology topology = TRY(from_compact(payload.substr(stamp.size())));
  if (huge_pages_moved(topology)) return stale;
  return topology;
}

Status write_cache(const std::string& state_dir, const std::string& stamp, std::string_view text) {
  // After a hotplug during discovery, the answer may belong to either stamp.
  if (TRY(hardware_stamp()) != stamp) return {};
  return TRY(Directory::open(state_dir))
      .replace(kCacheFile, seal(kCacheFormat, concat(stamp, text)), 0644);
}

}  // namespace

Result<Topology> of_host(const std::string& state_dir) {
  const Result<std::string> stamp = hardware_stamp();
  if (!stamp) return stamp.error().during("cannot discover the topology");
  Result<Topology> cached = read_cache(state_dir, *stamp);
  if (cached) return cached;

  const auto reply =
      helper::call({helper::kToolsProgram, "discover-topology", kWithNotes}, kDiscoveryTimeout);
  const std::string text = reply ? helper::value_of(*reply) : "";
  Result<Topology> topology = reply ? from_compact(text) : reply.error();
  if (!topology) return topology.error().during("cannot discover the topology");
  if (cached.error().code != ENOTSUP) {
    log::if_failed(write_cache(state_dir, *stamp, text), "cannot save the topology");
  }
  return topology;
}

}  // namespace pinfold::topology
