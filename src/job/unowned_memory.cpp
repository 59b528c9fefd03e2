#include "job/unowned_memory.h"

#include <sys/sysinfo.h>

#include <algorithm>

#include "base/text.h"
#include "cgroup/counters.h"
#include "job/listing.h"

namespace pinfold::job {
namespace {

constexpr Bytes kLeastNotable = mib(64);
// So that the host's zones do not change with every small file.
constexpr Bytes kStep = mib(16);

Bytes least_notable(const topology::Node& node) {
  return std::max(kLeastNotable, Bytes{node.memory.count / 100});
}

// Lines are "Node 0 Shmem:    1024 kB".
Bytes shared_memory_on(NodeId node) {
  const std::string text =
      read_file(concat("/sys/devices/system/node/node", node, "/meminfo")).value_or("");
  const auto cells = words(field(text, concat("Node ", node, " Shmem")).value_or(""));
  return kib(cells.empty() ? 0 : parse_integer<uint64_t>(cells.front()).value_or(0));
}

// Unknown if that of one job is.
std::optional<BytesByNode> shared_memory_of_jobs(const Host& host) {
  BytesByNode all;
  const auto is_live = [&](const ledger::Record& record) {
    return record.boot_id == host.boot_id();
  };
  for (const JobId& id : list_jobs(host).value_or({})) {
    const auto job = open_if(host, id, is_live);
    // What an ended job has left is nobody's.
    if (!job || !job->tree.exists() || job->progress().stage == Stage::starting) continue;
    const auto own = cgroup::read_shared_memory_by_node(job->tree);
    if (!own && job->progress().stage == Stage::running) return std::nullopt;
    for (const auto& [node, size] : own.value_or(BytesByNode())) all[node] += size;
  }
  return all;
}

}  // namespace

BytesByNode unowned_memory(const Host& host, const topology::Topology& topology) {
  // The jobs are read only if the host has so much that it can matter.
  struct sysinfo whole {};
  if (sysinfo(&whole) != 0 || Bytes{whole.sharedram * whole.mem_unit} < kLeastNotable) return {};
  BytesByNode before;
  for (const topology::Node& node : topology.nodes) {
    const Bytes size = shared_memory_on(node.id);
    if (size >= least_notable(node)) before[node.id] = size;
  }
  auto owned = before.empty() ? std::nullopt : shared_memory_of_jobs(host);
  BytesByNode unowned;
  for (const topology::Node& node : topology.nodes) {
    if (!owned || !before.contains(node.id)) continue;
    // A job may have freed some while we read.
    const Bytes size = std::min(before[node.id], shared_memory_on(node.id)) - (*owned)[node.id];
    if (size < least_notable(node)) continue;
    unowned[node.id] = Bytes{(size.count + kStep.count - 1) / kStep.count * kStep.count};
  }
  return unowned;
}

Bookings with_unowned(Bookings bookings, const BytesByNode& unowned) {
  for (const auto& [node, size] : unowned) bookings.memory[node] += size;
  return bookings;
}

}  // namespace pinfold::job
