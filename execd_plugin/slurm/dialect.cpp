#include "execd_plugin/slurm/dialect.h"

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "base/text.h"
#include "device/inventory.h"

namespace pinfold::slurm {
namespace {

constexpr const char* kAmdVariable = "ROCR_VISIBLE_DEVICES";

// "/dev/a[0-1,3],/dev/b".
Result<std::vector<std::string>> expand(std::string_view list) {
  std::vector<std::string> files;
  while (!list.empty()) {
    const std::string_view stem = list.substr(0, list.find_first_of("[,"));
    list.remove_prefix(stem.size());
    if (list.starts_with('[')) {
      const size_t end = list.find(']');
      const auto numbers = CpuSet::parse(list.substr(1, end - 1));
      if (end == std::string_view::npos || !numbers) {
        return Error{concat("invalid range of device files ", quote(list)), "fix gres.conf",
                     EINVAL};
      }
      for (const unsigned number : numbers->ids()) files.push_back(concat(stem, number));
      list.remove_prefix(end + 1);
    } else {
      files.emplace_back(stem);
    }
    if (list.starts_with(',')) list.remove_prefix(1);
  }
  return files;
}

std::string_view value_in(std::string_view line, std::string_view key) {
  for (const std::string_view word : words(line)) {
    if (word.starts_with(key)) return word.substr(key.size());
  }
  return {};
}

}  // namespace

Result<std::optional<Bytes>> parse_memory(std::string_view text) {
  constexpr std::string_view kUnits = "KMGT";
  const size_t power =
      text.empty()
          ? std::string_view::npos
          : kUnits.find(static_cast<char>(std::toupper(static_cast<uint8_t>(text.back()))));
  const auto count =
      power == std::string_view::npos
          ? scale_decimal(text, mib(1).count)
          : scale_decimal(text.substr(0, text.size() - 1), kib(1).count << 10 * power);
  if (!count) {
    return Error{concat("invalid size ", quote(text)),
                 "Slurm expects a number of MiB, or a number with K, M, G or T", EINVAL};
  }
  return *count == 0 ? std::nullopt : std::optional(Bytes{*count});
}

Result<CpuSet> cpus_of_cores(const topology::Topology& topology, std::string_view cores,
                             std::optional<unsigned> threads, bool real_cores) {
  const auto numbers = CpuSet::parse(cores);
  if (!numbers || numbers->empty()) {
    return Error{concat("invalid list of cores ", quote(cores)), "Slurm gives one such as 0-1,4",
                 EINVAL};
  }
  std::vector<unsigned> logical;
  for (const topology::Core& core : topology.cores) {
    std::ranges::copy(core.cpus.ids(), std::back_inserter(logical));
  }
  const size_t width = threads.value_or(topology.cores.front().cpus.size());
  const size_t stride = real_cores ? topology.cores.front().cpus.size() : width;
  CpuSet cpus;
  for (const size_t core : numbers->ids()) {
    // Like Slurm, go round again on a node that is configured with more than it has.
    for (size_t thread = 0; thread < width; ++thread) {
      cpus.insert(logical[(core * stride + thread) % logical.size()]);
    }
  }
  return cpus;
}

bool counts_real_cores(std::string_view release) {
  return release >= "23.11";
}

std::string gpus_in_gres(std::string_view gres) {
  CpuSet numbers;
  for (std::string_view entry : split(gres, ')')) {
    if (entry.starts_with(',')) entry.remove_prefix(1);
    const std::string_view name = entry.substr(0, entry.find_first_of(":("));
    const size_t bracket = entry.find('(');
    if (bracket == std::string_view::npos) continue;
    if (name != "gpu" && name != "shard" && name != "mps") continue;
    const std::string_view detail = entry.substr(bracket + 1);
    if (detail.starts_with("IDX:")) {
      for (const unsigned id : CpuSet::parse(detail.substr(4)).value_or({}).ids())
        numbers.insert(id);
      continue;
    }
    // Shares of each GPU in turn, as in "0/4,2/4".
    const std::vector<std::string_view> shares = split(detail, ',');
    for (unsigned id = 0; id < shares.size(); ++id) {
      if (parse_integer<uint64_t>(split(shares[id], '/').front()) > 0U) numbers.insert(id);
    }
  }
  return join(numbers.ids(), ",");
}

Result<std::vector<std::vector<std::string>>> parse_gpu_files(std::string_view listing) {
  std::vector<std::vector<std::string>> gpus;
  for (const std::string_view line : split(listing, '\n')) {
    if (line.find("Gres Name=gpu ") == std::string_view::npos) continue;
    std::vector<std::string> files = TRY(expand(value_in(line, "File=")));
    // MultipleFiles, as a MIG instance has them, make one GPU.
    if (value_in(line, "Count=") == "1" && !files.empty()) {
      gpus.push_back(std::move(files));
      continue;
    }
    for (std::string& file : files) gpus.push_back({std::move(file)});
  }
  return gpus;
}

const Device* device_with(const std::vector<Device>& devices,
                          const std::vector<DeviceNumber>& files) {
  const auto fits = [&](const Device& device) {
    return device.kind != device::kUnavailableKind && std::ranges::all_of(files, [&](auto file) {
             return std::ranges::count(device.files, file) > 0;
           });
  };
  if (files.empty() || std::ranges::count_if(devices, fits) != 1) return nullptr;
  return &*std::ranges::find_if(devices, fits);
}

void describe_environment(const std::map<std::string, std::string>& environment, const GpuIds& gpus,
                          const std::vector<Device>& devices, Reply& reply) {
  // A runtime's variable lists the granted cards in the host's order.
  std::vector<std::string> numbers;
  bool all_are_amd = true;
  for (const Device& device : devices) {
    for (const auto& [number, id] : gpus) {
      if (id != device.id) continue;
      numbers.push_back(number);
      all_are_amd = all_are_amd && device.vendor == "amd";
    }
  }
  for (const auto& [variable, value] : environment) {
    const std::vector<std::string_view> names = split(value, ',');
    if (variable.starts_with("PINFOLD_") || value.empty() || names.size() != numbers.size()) {
      reply.environment[variable] = value;
      continue;
    }
    for (size_t i = 0; i < names.size(); ++i) reply.gpu_variables[variable][numbers[i]] = names[i];
  }
  if (numbers.empty() || !all_are_amd || !reply.gpu_variables.contains(kAmdVariable)) return;
  // Unless gres.conf has Flags, Slurm sets these too, and AMD's HIP and OpenCL obey them.
  for (const char* variable : {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    reply.environment.erase(variable);
    reply.gpu_filters[variable] = kAmdVariable;
    for (size_t i = 0; i < numbers.size(); ++i)
      reply.gpu_variables[variable][numbers[i]] = concat(i);
  }
}

std::string to_string(const ScriptFacts& facts) {
  const auto start =
      std::chrono::duration_cast<std::chrono::milliseconds>(facts.start.time_since_epoch());
  return concat(facts.job, ',', facts.attempt, ',', start.count(), ',', facts.array_task);
}

std::optional<ScriptFacts> parse_script_facts(std::string_view text, uint32_t job) {
  constexpr uint64_t kLatestStart = 1ULL << 42;  // in the year 2109
  const std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() != 4 || parse_integer<uint32_t>(parts[0]) != job) return std::nullopt;
  const auto attempt = parse_integer<unsigned>(parts[1]);
  const auto start = parse_integer<uint64_t>(parts[2]);
  if (!attempt || !start || *start > kLatestStart) return std::nullopt;
  ScriptFacts facts{job, *attempt, Timestamp(std::chrono::milliseconds(*start))};
  if (parts[3].empty()) return facts;
  const std::vector<std::string_view> numbers = split(parts[3], '_');
  const auto array = parse_integer<uint32_t>(numbers.front());
  const auto index = parse_integer<uint32_t>(numbers.back());
  if (numbers.size() != 2 || !array || !index) return std::nullopt;
  facts.array_task = concat(*array, '_', *index);
  return facts;
}

std::optional<StepCgroup> step_cgroup(const std::vector<proc::Membership>& cgroups, uint32_t job) {
  std::optional<StepCgroup> found;
  for (const auto& [controllers, path] : cgroups) {
    // From Slurm 26.05 the job's own name is opaque, and only the step's tells.
    if (const size_t step = path.find("/step_"); step != std::string::npos && step > 0) {
      const std::string_view below = std::string_view(path).substr(step + 1);
      return StepCgroup{path.substr(0, step), std::string(split(below, '/').front())};
    }
    if (path.ends_with(concat("/job_", job))) found = StepCgroup{path};
  }
  return found;
}

}  // namespace pinfold::slurm
