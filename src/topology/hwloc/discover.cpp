#include "topology/hwloc/discover.h"

#include <hwloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "base/fd.h"
#include "base/text.h"
#include "topology/compact.h"
#include "topology/hwloc/gpus.h"
#include "topology/hwloc/kernel_facts.h"

namespace pinfold::topology {
namespace {

// The most that Linux can be built for.
constexpr unsigned kMaxSyntheticCpus = 8192;

using Machine = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Result<Machine> new_machine() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("HWLOC_")) names.emplace_back(variable.substr(0, variable.find('=')));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0) return os_error("start hwloc");
  return Machine(machine, hwloc_topology_destroy);
}

std::vector<hwloc_obj_t> objects(hwloc_topology_t machine, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> found;
  for (hwloc_obj_t object = hwloc_get_next_obj_by_type(machine, type, nullptr); object != nullptr;
       object = object->next_cousin) {
    found.push_back(object);
  }
  return found;
}

bool is_dram(hwloc_obj_t node) {
  return node->subtype == nullptr || std::string_view(node->subtype) == "DRAM";
}

bool is_gpu_memory(hwloc_obj_t node) {
  return node->subtype != nullptr && std::string_view(node->subtype) == "GPUMemory";
}

// hwloc lends CPUs to the nodes that have none, so several may claim a CPU. Its own node is the
// most local one, then DRAM, then the lowest id, since the kernel numbers nodes with CPUs first.
hwloc_obj_t home_of(hwloc_obj_t thread) {
  for (hwloc_obj_t up = thread; up != nullptr; up = up->parent) {
    hwloc_obj_t best = nullptr;
    for (hwloc_obj_t node = up->memory_first_child; node != nullptr; node = node->next_sibling) {
      if (node->type != HWLOC_OBJ_NUMANODE || is_gpu_memory(node)) continue;
      if (best == nullptr ||
          std::pair(!is_dram(node), node->os_index) < std::pair(!is_dram(best), best->os_index)) {
        best = node;
      }
    }
    if (best != nullptr) return best;
  }
  return nullptr;
}

// Numbers things from 0 in the order in which they are first seen.
template <typename Key>
unsigned number_of(std::map<Key, unsigned>& seen, const Key& key) {
  return seen.try_emplace(key, seen.size()).first->second;
}

#if HWLOC_API_VERSION >= 0x00020400
// hwloc lists kinds from the slowest up, and makes a kind of each turbo frequency. Where the core
// type or else the base frequency is known, only that counts.
std::vector<unsigned> kind_numbers(hwloc_topology_t machine) {
  std::vector<unsigned> numbers(std::max(hwloc_cpukinds_get_nr(machine, 0), 0));
  std::map<std::string, unsigned> seen;
  for (size_t kind = numbers.size(); kind-- > 0;) {
    unsigned count = 0;
    hwloc_info_s* infos = nullptr;
    hwloc_cpukinds_get_info(machine, kind, nullptr, nullptr, &count, &infos, 0);
    std::string name = std::to_string(kind);
    for (const std::string_view key : {"FrequencyBaseMHz", "CoreType"}) {
      for (unsigned i = 0; i < count; ++i) {
        if (infos[i].name == key) name = infos[i].value;
      }
    }
    numbers[kind] = number_of(seen, name);
  }
  return numbers;
}

void read_kinds(hwloc_topology_t machine, std::vector<Core>& cores) {
  const std::vector<unsigned> kinds = kind_numbers(machine);
  for (Core& core : cores) {
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(machine, core.cpus.ids().front());
    const int kind = hwloc_cpukinds_get_by_cpuset(machine, thread->cpuset, 0);
    if (kind >= 0) core.kind = kinds[kind];
  }
}
#else
// Before 2.4, hwloc knows only one kind of core.
void read_kinds(hwloc_topology_t /*machine*/, std::vector<Core>& /*cores*/) {}
#endif

Result<std::vector<Core>> read_cores(hwloc_topology_t machine) {
  std::map<hwloc_obj_t, unsigned> packages;
  std::map<hwloc_obj_t, unsigned> caches;
  std::vector<Core> cores;
  hwloc_obj_t last_core = nullptr;
  for (hwloc_obj_t thread : objects(machine, HWLOC_OBJ_PU)) {
    if (thread->os_index > kMaxId) return Error{concat("it has a CPU number above ", kMaxId)};
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, thread);
    if (core == nullptr || core != last_core) {
      hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, thread);
      hwloc_obj_t cache = package;
      for (hwloc_obj_t up = thread; up != nullptr; up = up->parent) {
        if (hwloc_obj_type_is_dcache(up->type) != 0) cache = up;
      }
      hwloc_obj_t home = home_of(thread);
      if (home == nullptr) home = hwloc_get_obj_by_type(machine, HWLOC_OBJ_NUMANODE, 0);
      cores.push_back({.node = home->os_index,
                       .package = number_of(packages, package),
                       .cache = number_of(caches, cache)});
    }
    cores.back().cpus.insert(thread->os_index);
    last_core = core;
  }
  read_kinds(machine, cores);
  return cores;
}

Node read_node(hwloc_obj_t object, const std::vector<Core>& cores) {
  const auto& attributes = object->attr->numanode;
  Node node{.id = object->os_index, .memory = {attributes.local_memory}};
  // The first type is the ordinary page.
  for (unsigned i = 1; i < attributes.page_types_len; ++i) {
    const auto [size, count] = attributes.page_types[i];
    if (size > 0) node.huge_pages[{size}] = {std::min(count, node.memory.count / size) * size};
  }
  // Where HBM is all that the cores have, it is their ordinary memory.
  if (!is_dram(object) && std::ranges::count(cores, node.id, &Core::node) == 0) {
    node.tier = is_gpu_memory(object) ? Tier::gpu : Tier::slow;
    const char* card = hwloc_obj_get_info_by_name(object, "PCIBusID");
    if (node.tier == Tier::gpu && card != nullptr) node.card = printable(card);
  }
  return node;
}

void read_distances(hwloc_topology_t machine, Topology& topology) {
  for (size_t i = 0; i < topology.nodes.size(); ++i) {
    topology.nodes[i].distances.assign(topology.nodes.size(), kRemoteDistance);
    topology.nodes[i].distances[i] = kLocalDistance;
  }
  unsigned found = 1;
  hwloc_distances_s* matrix = nullptr;
  if (hwloc_distances_get_by_type(machine, HWLOC_OBJ_NUMANODE, &found, &matrix,
                                  HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) != 0 ||
      found == 0) {
    return;
  }
  for (unsigned row = 0; row < matrix->nbobjs; ++row) {
    Node& from = topology.nodes[*topology.index_of(matrix->objs[row]->os_index)];
    for (unsigned column = 0; column < matrix->nbobjs; ++column) {
      from.distances[*topology.index_of(matrix->objs[column]->os_index)] =
          std::min<uint64_t>(matrix->values[row * matrix->nbobjs + column], UINT16_MAX);
    }
  }
  hwloc_distances_release(machine, matrix);
}

Result<Topology> read_machine(hwloc_topology_t machine) {
  const std::vector<hwloc_obj_t> nodes = objects(machine, HWLOC_OBJ_NUMANODE);
  if (nodes.empty() || nodes.size() > kMaxNodes) {
    return Error{concat("it has ", nodes.size(), " NUMA nodes, not 1 to ", kMaxNodes)};
  }
  Topology topology{.cores = TRY(read_cores(machine))};
  for (hwloc_obj_t node : nodes) topology.nodes.push_back(read_node(node, topology.cores));
  std::ranges::sort(topology.nodes, {}, &Node::id);
  read_distances(machine, topology);
  // A file can repeat or omit ids; the compact form's reader knows all the rules.
  TRY(from_compact(to_compact(topology)));
  attach_devices(topology, gpus_in(machine));
  return topology;
}

// hwloc trusts its input, and crashes on a file that lacks an attribute. So a child goes first.
bool loads(hwloc_topology_t machine) {
  constexpr unsigned kPatienceSeconds = 120;
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO);
    alarm(kPatienceSeconds);
    _exit(hwloc_topology_load(machine) == 0 ? 0 : 1);
  }
  int status = 0;
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status == 0 && hwloc_topology_load(machine) == 0;
}

// Format 3.0 only adds to 2.0 what an older hwloc passes over, and leaves out the huge pages. But
// hwloc before 2.10 refuses it for its number.
Status accept_version(std::string& xml) {
  constexpr std::string_view kOpening = "<topology version=\"";
  const size_t opening = xml.find(kOpening);
  if (opening == std::string::npos) return {};
  const size_t first = opening + kOpening.size();
  const std::string version = xml.substr(first, xml.find('"', first) - first);
  if (version == "3.0") {
    xml[first] = '2';
  } else if (parse_integer<unsigned>(version.substr(0, version.find('.'))) > 2U) {
    return Error{concat("it is hwloc XML of version ", printable(version),
                        ", and Pinfold reads versions up to 3.0"),
                 "export it again with `lstopo --export-xml-flags v2 FILE.xml`", ENOTSUP};
  }
  return {};
}

// hwloc 2.1 and 2.2 refuse the NVLink tables that later releases write, and we need none of them.
void drop_link_tables(std::string& xml) {
  constexpr std::string_view kClosing = "</distances2hetero>";
  for (size_t first = 0; (first = xml.find("<distances2hetero", first)) != std::string::npos;) {
    const size_t last = xml.find(kClosing, first);
    if (last == std::string::npos) return;
    xml.erase(first, last + kClosing.size() - first);
  }
}

Result<Topology> load_xml(const std::string& path) {
  std::string xml = TRY(read_file(path));
  // Editors on other systems add these, and hwloc's own parser knows neither.
  if (xml.starts_with("\xEF\xBB\xBF")) xml.erase(0, 3);
  std::erase(xml, '\r');
  TRY(accept_version(xml));
  drop_link_tables(xml);
  const Machine machine = TRY(new_machine());
  hwloc_topology_set_io_types_filter(machine.get(), HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_set_xmlbuffer(machine.get(), xml.c_str(), xml.size() + 1) != 0 ||
      !loads(machine.get())) {
    return Error{"it is not hwloc XML, or is damaged", "export it again with `lstopo FILE.xml`",
                 EBADMSG};
  }
  return read_machine(machine.get());
}

// hwloc would build whatever it is told to, for hours.
bool is_vast(std::string_view description) {
  double threads = 1;
  int depth = 0;
  std::string levels;
  for (const char c : description) {
    depth += static_cast<int>(c == '(' || c == '[');
    levels += depth == 0 ? c : ' ';
    depth -= static_cast<int>(c == ')' || c == ']');
  }
  for (const std::string_view level : words(levels)) {
    threads *=
        std::max(1.0, std::strtod(std::string(level.substr(level.find(':') + 1)).c_str(), nullptr));
  }
  return threads > kMaxSyntheticCpus;
}

Result<Topology> load_synthetic(std::string description) {
  // Before 2.8, hwloc spells GiB as GB.
  while (hwloc_get_api_version() < 0x00020800 && description.find("iB") != std::string::npos) {
    description.erase(description.find("iB"), 1);
  }
  if (is_vast(description)) return Error{concat("it has more than ", kMaxSyntheticCpus, " CPUs")};
  const Machine machine = TRY(new_machine());
  if (hwloc_topology_set_synthetic(machine.get(), description.c_str()) != 0 ||
      !loads(machine.get())) {
    return Error{"it is neither a file nor a synthetic description",
                 "name an XML file from `lstopo`, or write levels such as 'numa:2 core:4 pu:2'",
                 EINVAL};
  }
  return read_machine(machine.get());
}

}  // namespace

Result<Topology> discover() {
  const Machine machine = TRY(new_machine());
  // This is hwloc 2.0's name for the flag that includes what lies outside the caller's cpuset.
  hwloc_topology_set_flags(machine.get(), HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
  // That back end binds itself to each CPU in turn, so its answer depends on the caller's cpuset.
  setenv("HWLOC_COMPONENTS", "-x86", 1);
  // From 2.1 to 2.10, and on POWER, hwloc would hide the nodes that are GPUs' memory.
  setenv("HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES", "1", 1);
  if (hwloc_topology_load(machine.get()) != 0) return os_error("read this host with hwloc");
  Topology topology = TRY(read_machine(machine.get()));
  add_kernel_facts("", topology);
  return topology;
}

Result<Topology> load(const std::string& file_or_synthetic) {
  const bool is_file =
      access(file_or_synthetic.c_str(), F_OK) == 0 || file_or_synthetic.ends_with(".xml");
  auto topology = is_file ? load_xml(file_or_synthetic) : load_synthetic(file_or_synthetic);
  if (!topology) {
    return topology.error().during(concat("topology '", printable(file_or_synthetic, 4096), "'"));
  }
  return topology;
}

}  // namespace pinfold::topology
