#include "topology/compact.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"

namespace pinfold::topology {
namespace {

// Yields zeros from the first fault on, so that its caller needs one check, at the end.
class Numbers {
 public:
  explicit Numbers(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  uint64_t next(uint64_t most) {
    uint64_t value = 0;
    const auto [stop, error] = std::from_chars(at_, end_, value);
    require(error == std::errc() && value <= most);
    at_ = stop != end_ && *stop == ' ' ? stop + 1 : stop;
    return sound_ ? value : 0;
  }
  void require(bool condition) { sound_ = sound_ && condition; }
  [[nodiscard]] bool sound_and_spent() const { return sound_ && at_ == end_; }

 private:
  const char* at_;
  const char* end_;
  bool sound_ = true;
};

void read_node(Numbers& numbers, size_t node_count, Node& node) {
  constexpr uint64_t kMaxPageSizes = 64;
  node.id = numbers.next(kMaxId);
  node.memory = {numbers.next(kMaxNodeMemory.count)};
  node.tier = numbers.next(1) == 0 ? Tier::ordinary : Tier::slow;
  for (uint64_t sizes = numbers.next(kMaxPageSizes); sizes > 0; --sizes) {
    const Bytes page{numbers.next(UINT64_MAX)};
    numbers.require(page > Bytes{});
    node.huge_pages[page] = {numbers.next(node.memory.count)};
  }
  node.distances.resize(node_count);
  for (unsigned& distance : node.distances) distance = numbers.next(UINT16_MAX);
}

void read_core(Numbers& numbers, Core& core) {
  core.node = numbers.next(kMaxId);
  core.package = numbers.next(kMaxId);
  core.cache = numbers.next(kMaxId);
  core.kind = numbers.next(kMaxId);
  for (uint64_t threads = numbers.next(kMaxId + 1); threads > 0; --threads) {
    core.cpus.insert(numbers.next(kMaxId));
  }
}

// Returns false for a note that is known and wrong.
bool read_note(std::string_view note, Topology& topology) {
  const std::string_view value = note.substr(note.find('=') + 1);
  if (note.starts_with("isolated=")) {
    const Result<CpuSet> cpus = CpuSet::parse(value);
    if (cpus) topology.isolated_cpus = *cpus;
    return cpus && topology.cpus().contains(*cpus);
  }
  if (!note.starts_with("gpu=")) return true;
  const auto parts = split(value, '@');
  const auto id = parts.size() == 2 ? parse_integer<uint16_t>(parts[0]) : std::nullopt;
  const auto index = id ? topology.index_of(*id) : std::nullopt;
  if (!index || !topology.cpus_of({*id}).empty()) return false;
  topology.nodes[*index].tier = Tier::gpu;
  topology.nodes[*index].card = parts[1];
  return true;
}

}  // namespace

std::string to_numbers(const Topology& topology) {
  std::vector<uint64_t> numbers{topology.nodes.size(), topology.cores.size()};
  const auto put = [&numbers](std::initializer_list<uint64_t> more) {
    numbers.insert(numbers.end(), more);
  };
  for (const Node& node : topology.nodes) {
    put({node.id, node.memory.count, node.tier != Tier::ordinary, node.huge_pages.size()});
    for (const auto& [page, amount] : node.huge_pages) put({page.count, amount.count});
    for (const unsigned distance : node.distances) put({distance});
  }
  for (const Core& core : topology.cores) {
    put({core.node, core.package, core.cache, core.kind, core.cpus.size()});
    for (const unsigned cpu : core.cpus.ids()) put({cpu});
  }
  return join(numbers, " ");
}

std::string to_compact(const Topology& topology) {
  std::string text = to_numbers(topology);
  if (!topology.isolated_cpus.empty()) text += concat(";isolated=", topology.isolated_cpus);
  for (const Node& node : topology.nodes) {
    if (node.tier == Tier::gpu) text += concat(";gpu=", node.id, '@', node.card);
  }
  return text;
}

Result<Topology> from_compact(std::string_view text) {
  const size_t notes = std::min(text.find(';'), text.size());
  Numbers numbers(text.substr(0, notes));
  Topology topology;
  topology.nodes.resize(numbers.next(kMaxNodes));
  topology.cores.resize(numbers.next(kMaxId + 1));
  numbers.require(!topology.nodes.empty() && !topology.cores.empty());
  for (Node& node : topology.nodes) read_node(numbers, topology.nodes.size(), node);
  numbers.require(std::ranges::adjacent_find(topology.nodes, std::greater_equal{}, &Node::id) ==
                  topology.nodes.end());
  CpuSet seen;
  for (Core& core : topology.cores) {
    read_core(numbers, core);
    numbers.require(topology.index_of(core.node) && !core.cpus.empty() &&
                    !seen.intersects(core.cpus));
    seen |= core.cpus;
  }
  for (const std::string_view note : split(text.substr(notes), ';')) {
    numbers.require(read_note(note, topology));
  }
  if (!numbers.sound_and_spent()) return Error{.cause = "it describes no machine", .code = EBADMSG};
  return topology;
}

}  // namespace pinfold::topology
