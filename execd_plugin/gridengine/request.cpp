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

  [[nodiscard]] bool is_for_each_slot(const std::string& name) const {
    if (is_queue_limit(name)) return spec_.config[name + "_is_consumable_job"] != "1";
    return consumables_.contains(name) && consumables_.at(name).kind == "YES";
  }

  Result<unsigned> gpu_count(const std::string& name) const {
    const auto found = consumables_.find(name);
    // The qmaster books those on the master task's host alone.
    if (found != consumables_.end() && found->second.kind == "JOB" && !spec_.is_master()) return 0U;
    const auto thousandths = consumed(name, kThousand);
    if (!thousandths) return thousandths.error().during(name);
    const uint64_t count = thousandths->value_or(0) / kThousand;
    if (thousandths->value_or(0) % kThousand == 0 && count <= kMaxId) {
      return static_cast<unsigned>(count);
    }
    return bad_job(concat(name, " is not a whole number of GPUs"),
                   "ask for a number such as 1 or 2");
  }

 private:
  static constexpr uint64_t kThousand = 1000;

  Result<std::optional<uint64_t>> queue_limit(const std::string& name) const {
    const JobConfig& config = spec_.config;
    if (!config.has(name)) return std::nullopt;
    const bool per_job = !is_for_each_slot(name);
    if (!spec_.limits_are_summed) return parse_amount(config[name], per_job ? 1 : spec_.slots);
    // execd sums even what the qmaster books only once.
    const auto sum = TRY(parse_amount(config[name]));
    return sum && per_job ? std::optional(*sum / spec_.slots) : sum;
  }

  Result<std::optional<uint64_t>> consumed(const std::string& name, uint64_t factor = 1) const {
    const auto found = consumables_.find(name);
    if (found == consumables_.end() || found->second.amount.empty()) return std::nullopt;
    const auto& [kind, amount, ids] = found->second;
    if (kind != "NO") return parse_amount(amount, kind == "YES" ? factor * spec_.slots : factor);
    return bad_job("this complex is not consumable, so a job's user can change it at any time",
                   "make it consumable with 'qconf -mc'");
  }

  const TaskSpec& spec_;
  const Consumables& consumables_;
};

// The ids come from the qmaster. The variable SGE_HGR_<name> will not do: `qsub -v` can set it, and
// execd fills it from the grant of the job's last host.
Status add_named_gpus(const Consumable& granted, const std::string& name,
                      const topology::Topology& machine, Request& request) {
  for (const std::string& id : granted.ids) {
    const Device* gpu = find_gpu(id, machine);
    if (gpu == nullptr) {
      return make_error(
          ErrorKind::too_large,
          concat("the qmaster granted ", quote(id), ", which is no GPU of this host"),
          concat("name the cards of ", name, " by UUID or by index, with 'qconf -me'"));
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
  if (spec.config["use_systemd"] == "yes") {
    return Error{"sge_shepherd would move the job to a systemd scope",
                 "take USE_CGROUPS out of execd_params"};
  }
  const auto here = parse_integer<unsigned>(spec.config["host_slots"]).value_or(0);
  spec.slots = here > 0 ? here : all_slots(spec.config);
  return spec;
}

bool TaskSpec::slots_are_in_doubt() const {
  return !is_master() && slots >= all_slots(config);
}

bool TaskSpec::limits_may_be_summed(const Settings& settings) const {
  const auto is_sum = [this](const std::string& name) {
    return is_queue_limit(name) && looks_like_a_sum(config[name]);
  };
  return config.is_ocs() && slots > 1 && std::ranges::any_of(settings.memory_complexes, is_sum);
}

Origin origin_of(const TaskSpec& spec, std::optional<std::string> cluster,
                 std::string_view pe_hostfile) {
  const bool is_array = parse_integer<uint64_t>(spec.config["ja_task_id"]).value_or(0) > 0;
  const JobId& id = spec.name.id;
  Origin origin{kScheduler, std::move(cluster), is_array ? to_string(id) : concat(id.job)};
  if (spec.config.has("host")) origin.node = printable(spec.config["host"]);
  origin.leads = spec.is_master();
  if (!spec.is_master()) return origin;
  const auto number = [&spec](const char* name) {
    const auto found = spec.environment.find(name);
    return parse_integer<unsigned>(found == spec.environment.end() ? "" : found->second);
  };
  // execd does not count the runs.
  if (number("RESTARTED") == 0U) origin.attempt = 1;
  if (number("NHOSTS") > 0U) origin.host_count = number("NHOSTS");
  if (auto hosts = parse_hostfile(pe_hostfile); hosts.size() > 1) {
    origin.host_count = hosts.size();
    origin.hosts = std::move(hosts);
  }
  return origin;
}

std::vector<std::string> complexes_to_ask(const Settings& settings,
                                          const topology::Topology& machine) {
  std::vector<std::string> names;
  std::ranges::remove_copy_if(settings.memory_complexes, std::back_inserter(names), is_queue_limit);
  if (hands_out_gpus(settings, machine)) names.push_back(settings.gpu_complex);
  return names;
}

Result<CpuSet> binding_of(const TaskSpec& spec, const Settings& settings,
                          const topology::Topology& machine) {
  if (settings.cores_from_slots) return CpuSet();
  const JobConfig& config = spec.config;
  return config.binds_by_bitmap() ? parse_bitmap(config["binding_cpuset"])
                                  : parse_binding(config["binding"], machine);
}

Labels labels_of(const JobConfig& config) {
  Labels labels{{"account", printable(config["account"])}, {"queue", printable(config["queue"])}};
  if (config.names_program("acct_project")) labels["project"] = printable(config["acct_project"]);
  return labels;
}

Requested requested_of(const TaskSpec& spec, const Consumables& consumables,
                       const Settings& settings, const Request& request) {
  Requested requested{.cpus = spec.slots, .memory = request.memory};
  if (spec.config.names_program("pe"))
    requested.parallel_environment = printable(spec.config["pe"]);
  // sge_shepherd enforces that one, whatever the site has told Pinfold.
  std::vector<std::string> names = settings.memory_complexes;
  if (std::ranges::count(names, kAddressSpaceOption) == 0) names.emplace_back(kAddressSpaceOption);
  const Translator translator(spec, consumables);
  for (const std::string& name : names) {
    const std::optional<Bytes> total = translator.memory(name).value_or(std::nullopt);
    if (!total) continue;
    requested.memory_options.push_back(
        {name, *total, translator.is_for_each_slot(name) ? requested.cpus : std::nullopt});
  }
  return requested;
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
    const auto granted = consumables.find(settings.gpu_complex);
    if (granted != consumables.end() && !granted->second.ids.empty()) {
      TRY(add_named_gpus(granted->second, settings.gpu_complex, machine, request));
    } else if (const unsigned count = TRY(translator.gpu_count(settings.gpu_complex))) {
      request.devices[kGpuKind] = count;
    }
  }
  request.labels = labels_of(config);
  // A task of `qrsh -inherit` is called "petask", whatever its job's name.
  if (spec.is_master()) request.labels["name"] = printable(config["job_name"]);
  return request;
}

}  // namespace pinfold::gridengine
