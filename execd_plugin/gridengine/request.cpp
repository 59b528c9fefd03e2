#include "execd_plugin/gridengine/request.h"

#include <algorithm>

#include "base/text.h"
#include "execd_plugin/gridengine/failure.h"
#include "execd_plugin/gridengine/settings.h"

namespace pinfold::gridengine {
namespace {

// Not even sge_shepherd starts in less.
constexpr Bytes kLeastMemory = mib(1);

unsigned all_slots(const JobConfig& config) {
  return std::max(parse_integer<unsigned>(config["pe_slots"]).value_or(0), 1U);
}

std::vector<const Device*> gpus_of(const topology::Topology& machine) {
  std::vector<const Device*> gpus;
  for (const Device& device : machine.devices) {
    if (device.kind == kGpuKind) gpus.push_back(&device);
  }
  return gpus;
}

// A card whose driver has failed counts, so that a job which needs it does not run without.
bool hands_out_gpus(const Settings& settings, const topology::Topology& machine) {
  const auto is_card = [](const Device& device) {
    return !device.vendor.empty() || device.kind == kGpuKind;
  };
  return !settings.gpu_complex.empty() && std::ranges::any_of(machine.devices, is_card);
}

// Reads the amounts of one job on one host.
class Translator {
 public:
  Translator(const TaskSpec& spec, const Consumables& consumables)
      : spec_(spec), consumables_(consumables) {}

  Result<std::optional<Bytes>> memory(const std::string& name) const {
    const auto amount = is_queue_limit(name) ? queue_limit(name) : consumed(name);
    if (!amount) return amount.error().during(name);
    if (!*amount) return std::nullopt;
    if (Bytes{**amount} >= kLeastMemory) return Bytes{**amount};
    return bad_job(concat(name, " allows the job only ", counted(**amount, "byte")),
                   "give it a unit, as in 512M");
  }

  Result<unsigned> gpu_count(const std::string& name) const {
    const auto found = consumables_.find(name);
    // The qmaster books those on the master task's host alone.
    if (found != consumables_.end() && found->second.kind == "JOB" && !spec_.is_master()) return 0U;
    const auto thousandths = consumed(name, kThousand);
    if (!thousandths) return thousandths.error().during(name);
    return whole_gpus(name, thousandths->value_or(0));
  }

  static Result<unsigned> whole_gpus(const std::string& name, uint64_t thousandths) {
    if (thousandths % kThousand == 0 && thousandths / kThousand <= kMaxId) {
      return static_cast<unsigned>(thousandths / kThousand);
    }
    return bad_job(concat(name, " is not a whole number of GPUs"),
                   "ask for a number such as 1 or 2");
  }

  static constexpr uint64_t kThousand = 1000;

 private:
  Result<std::optional<uint64_t>> queue_limit(const std::string& name) const {
    const JobConfig& config = spec_.config;
    if (!config.has(name)) return std::nullopt;
    // An execd that leaves the multiplying to its shepherd says which limits to spare.
    const bool per_slot =
        config.has("h_vmem_is_consumable_job") && config[name + "_is_consumable_job"] != "1";
    return parse_amount(config[name], per_slot ? spec_.slots : 1);
  }

  Result<std::optional<uint64_t>> consumed(const std::string& name, uint64_t factor = 1) const {
    const auto found = consumables_.find(name);
    if (found == consumables_.end() || found->second.amount.empty()) return std::nullopt;
    const auto& [kind, amount] = found->second;
    if (kind != "NO") return parse_amount(amount, kind == "YES" ? factor * spec_.slots : factor);
    return bad_job("this complex is not consumable, so a job's user can change it at any time",
                   "make it consumable with 'qconf -mc'");
  }

  const TaskSpec& spec_;
  const Consumables& consumables_;
};

// Open Cluster Scheduler grants "2.000000", or the ids of a resource map: UUIDs, or names that end
// in the card's index, such as "gpu0 gpu1".
Status add_granted_gpus(const TaskSpec& spec, const std::string& name,
                        const topology::Topology& machine, Request& request) {
  const auto granted = spec.environment.find("SGE_HGR_" + name);
  if (granted == spec.environment.end()) return {};
  const std::vector<const Device*> gpus = gpus_of(machine);
  for (const std::string_view id : words(granted->second)) {
    const auto amount = scale_decimal(id, Translator::kThousand);
    if (amount && id.find('.') != std::string_view::npos) {
      request.devices[kGpuKind] = TRY(Translator::whole_gpus(name, *amount));
      continue;
    }
    const Device* gpu = machine.find_device(id);
    const auto index = parse_integer<size_t>(id.substr(id.find_last_not_of("0123456789") + 1));
    const bool is_uuid = id.starts_with("GPU-") || id.starts_with("MIG-");
    if (gpu == nullptr && !is_uuid && index && *index < gpus.size()) gpu = gpus[*index];
    if (gpu == nullptr || gpu->kind != kGpuKind) {
      return bad_job(concat("this host has no GPU ", quote(id)),
                     concat("name the cards of ", name, " by UUID or by index"));
    }
    if (std::ranges::count(request.device_ids, gpu->id) == 0) request.device_ids.push_back(gpu->id);
  }
  return {};
}

}  // namespace

Result<TaskSpec> TaskSpec::read(TaskName name, std::string config, std::string_view environment) {
  // A return from between braces would leak the members before it.
  JobConfig settings = TRY(JobConfig::parse(std::move(config)));
  Variables variables = TRY(parse_environment(environment));
  TaskSpec spec{std::move(name), std::move(settings), std::move(variables)};
  if (spec.config["job_id"] != concat(spec.name.id.job) ||
      spec.config["pe_task_id"] != spec.name.pe_task) {
    return bad_job("the job's config file is another task's", "submit the job again");
  }
  if (spec.config["enable_systemd"] == "1") {
    return Error{"execd would move the job to a systemd scope",
                 "add ENABLE_SYSTEMD=false to execd_params"};
  }
  const auto here = parse_integer<unsigned>(spec.config["host_slots"]).value_or(0);
  spec.slots = here > 0 ? here : all_slots(spec.config);
  return spec;
}

bool TaskSpec::slots_are_in_doubt() const {
  return !is_master() && !config.is_ocs() && slots >= all_slots(config);
}

Origin origin_of(const TaskSpec& spec, std::optional<std::string> cluster) {
  const bool is_array = parse_integer<uint64_t>(spec.config["ja_task_id"]).value_or(0) > 0;
  const JobId& id = spec.name.id;
  Origin origin{kScheduler, std::move(cluster), is_array ? to_string(id) : concat(id.job)};
  if (!spec.is_master()) return origin;
  const auto number = [&spec](const char* name) {
    const auto found = spec.environment.find(name);
    return parse_integer<unsigned>(found == spec.environment.end() ? "" : found->second);
  };
  // execd does not count the runs.
  if (number("RESTARTED") == 0U) origin.attempt = 1;
  if (number("NHOSTS") > 0U) origin.host_count = number("NHOSTS");
  return origin;
}

std::vector<std::string> complexes_to_ask(const TaskSpec& spec, const Settings& settings,
                                          const topology::Topology& machine) {
  std::vector<std::string> names;
  std::ranges::remove_copy_if(settings.memory_complexes, std::back_inserter(names), is_queue_limit);
  if (hands_out_gpus(settings, machine) && !spec.config.is_ocs()) {
    names.push_back(settings.gpu_complex);
  }
  return names;
}

Result<CpuSet> binding_of(const TaskSpec& spec, const Settings& settings,
                          const topology::Topology& machine) {
  if (settings.cores_from_slots) return CpuSet();
  const JobConfig& config = spec.config;
  return config.is_ocs() ? parse_bitmap(config["binding_cpuset"])
                         : parse_binding(config["binding"], machine);
}

Result<Request> make_request(const TaskSpec& spec, const Consumables& consumables,
                             const Settings& settings, const topology::Topology& machine) {
  const JobConfig& config = spec.config;
  const Translator translator(spec, consumables);

  Request request{.memory_is_decided = true};
  if (settings.cores_from_slots) request.cores = spec.slots;
  if (CpuSet cpus = TRY(binding_of(spec, settings, machine)); !cpus.empty()) request.cpus = cpus;
  for (const std::string& name : settings.memory_complexes) {
    if (!is_queue_limit(name) && !consumables.contains(name)) {
      return Error{concat("the cluster has no complex ", quote(name)),
                   "add it, or change memory_complexes in pinfold.toml"};
    }
    const auto limit = TRY(translator.memory(name));
    if (limit && (!request.memory || limit < request.memory)) request.memory = limit;
  }
  if (hands_out_gpus(settings, machine)) {
    if (config.is_ocs()) TRY(add_granted_gpus(spec, settings.gpu_complex, machine, request));
    if (const unsigned count = TRY(translator.gpu_count(settings.gpu_complex))) {
      request.devices[kGpuKind] = count;
    }
  }
  request.labels = {{"account", printable(config["account"])},
                    {"queue", printable(config["queue"])}};
  // A task of `qrsh -inherit` is called "petask", whatever its job's name.
  if (spec.is_master()) request.labels["name"] = printable(config["job_name"]);
  if (config.names_program("acct_project")) {
    request.labels["project"] = printable(config["acct_project"]);
  }
  return request;
}

}  // namespace pinfold::gridengine
