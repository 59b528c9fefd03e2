// Which keys the configuration file has, and what each may hold.
#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "config/adapters.h"
#include "config/config.h"
#include "config/document.h"
#include "config/endpoint.h"
#include "config/idle_gpus.h"
#include "config/rates_table.h"
#include "device/inventory.h"

namespace pinfold {
namespace {

using namespace std::chrono_literals;
using config::absolute_path;
using config::at;
using config::into;
using config::Value;

Result<std::string> cgroup_path(const std::string& text) {
  const auto parts = split(text, '/');
  const bool climbs =
      std::ranges::any_of(parts, [](auto part) { return part == ".." || part == "."; });
  if (!climbs && text.find_first_not_of('/') != std::string::npos &&
      printable(text, 4096) == text) {
    return text;
  }
  return Error{concat(quote(text), " cannot be the cgroup root"),
               "name a cgroup below / without . or .., such as \"/pinfold\"", EINVAL};
}

Result<Duration> interval(const std::string& text) {
  const Duration span = TRY(parse_duration(text));
  if (span >= 10ms) return span;
  return Error{concat(quote(text), " is too short"), "give at least 10ms", EINVAL};
}

Result<LockWait> lock_timeout(const std::string& text) {
  const Duration span = TRY(interval(text));
  if (span <= 24h) return LockWait{span};
  return Error{concat(quote(text), " is too long"), "give at most 1d", EINVAL};
}

Result<Duration> interval_or_never(const std::string& text) {
  const Duration span = TRY(parse_duration(text));
  if (span == Duration{} || (span >= 1s && span <= 24h)) return span;
  return Error{concat(quote(text), " is out of range"), "give from 1s to 1d, or 0 for never",
               EINVAL};
}

Result<uid_t> user_number(const std::string& text) {
  if (const auto uid = parse_integer<uid_t>(text); uid > 0U) return *uid;
  return Error{concat(quote(text), " is not the uid of a user"), "write a number such as 1000",
               EINVAL};
}

Result<std::string> tcp_address(const std::string& text) {
  TRY(config::parse_endpoint(text));
  return text;
}

// reserved_memory = "2G", or reserved_memory = { 0 = "1G", 1 = "512M" }
Status read_reserved_memory(const Value& value, Site& site) {
  if (value.type != Value::Type::table) return into(site.reserved_memory, parse_size)(value);
  return read_each(value, Value::Type::table, [&](const Value& member) -> Status {
    const auto node = parse_integer<uint16_t>(member.key);
    if (!node)
      return at(member, {"not a NUMA node", "write its number, such as 0 = \"1G\"", EINVAL});
    return into(site.reserved_memory_by_node[*node], parse_size)(member);
  });
}

Status read_pool(const Value& value, Site& site) {
  CpuSet cpus;
  TRY(into(cpus, CpuSet::parse)(value));
  if (value.key.empty() || cpus.empty()) {
    return at(value, {"a pool needs a name and CPUs", "write one such as fast = \"0-7\"", EINVAL});
  }
  for (const auto& [name, taken] : site.pools) {
    if (!taken.intersects(cpus)) continue;
    return at(value, {concat("CPUs ", taken & cpus, " are in pool ", quote(name), " too"),
                      "give each CPU to one pool", EINVAL});
  }
  site.pools[value.key] = cpus;
  return {};
}

// A bare name is looked up by the dynamic loader.
Result<std::string> library(const std::string& text) {
  return text.find('/') == std::string::npos ? text : absolute_path(text);
}

Result<device::OverShare> over_share(const std::string& text) {
  if (text == "flag") return device::OverShare::flag;
  if (text == "kill") return device::OverShare::kill;
  return Error{concat("unknown action ", quote(text)), "write \"flag\" or \"kill\"", EINVAL};
}

Result<device::CudaNames> cuda_names(const std::string& text) {
  if (text == "uuids") return device::CudaNames::uuids;
  if (text == "numbers") return device::CudaNames::numbers;
  return Error{concat("unknown form ", quote(text)), "write \"uuids\" or \"numbers\"", EINVAL};
}

// fpga = ["/dev/fpga0", "/dev/fpga1"]
Status read_device_kind(const Value& kind, device::Settings& settings) {
  if (kind.key.empty() || kind.key == device::kUnavailableKind ||
      kind.key.find('=') != std::string::npos) {
    return at(kind, {"this name cannot be used for a kind of device", "choose a word such as fpga",
                     EINVAL});
  }
  return read_each(kind, Value::Type::array, [&](const Value& path) {
    return into(settings.named[kind.key].emplace_back(), absolute_path)(path);
  });
}

// hook = "/usr/local/sbin/take-report", or hook = ["/usr/bin/logger", "-t", "pinfold"]
Status read_hook(const Value& value, std::vector<std::string>& command) {
  const auto read_word = [&](const Value& word) -> Status {
    if (command.empty()) return into(command.emplace_back(), absolute_path)(word);
    command.push_back(TRY(config::as_text(word)));
    return {};
  };
  if (value.type != Value::Type::array) return read_word(value);
  if (!value.children.empty()) return read_each(value, Value::Type::array, read_word);
  return at(value, {"no program is named", "give its path, and then its arguments", EINVAL});
}

Status read_delivery(const Value& table, delivery::Settings& settings) {
  TRY(config::read_table(
      table, {
                 {"directory", into(settings.directory, absolute_path)},
                 {"hook", [&](const Value& value) { return read_hook(value, settings.hook); }},
                 {"timeout", into(settings.timeout, interval)},
                 {"retry_interval", into(settings.retry_interval, interval)},
                 {"running_interval", into(settings.running_interval, interval_or_never)},
             }));
  if (settings.directory.empty() || settings.hook.empty()) return {};
  return at(table, {"reports go to one target", "keep either directory or hook", EINVAL});
}

Status read_keys(std::string_view text, Config& config) {
  Site& site = config.site;
  std::vector<config::Key> keys{
      {"cgroup_root", into(config.cgroup_root, cgroup_path)},
      {"state_dir", into(config.state_dir, absolute_path)},
      {"spool_dir", into(config.spool_dir, absolute_path)},
      {"agent_socket", into(config.agent_socket, absolute_path)},
      {"metrics_address", into(config.metrics_address, tcp_address)},
      {"sample_interval", into(config.sample_interval, interval)},
      {"term_grace", into(config.term_grace, parse_duration)},
      {"disk_timeout", into(config.disk_timeout, interval)},
      {"kill_timeout", into(config.kill_timeout, interval)},
      {"lock_timeout", into(config.lock_wait, lock_timeout)},
      {"freeze_quarantine", into(config.freeze_quarantine)},
      {"private_tmp_dir", into(config.private_tmp_dir, absolute_path)},
      {"first_user_uid", into(config.first_user_uid, user_number)},
      {"reserved_cpus", into(site.reserved_cpus, CpuSet::parse)},
      {"reserved_memory", [&](const Value& value) { return read_reserved_memory(value, site); }},
      {"use_isolated_cpus", into(site.use_isolated_cpus)},
      {"policy", into(site.policy, parse_policy)},
      {"strategy", into(site.strategy, parse_strategy)},
      {"nvml_library", into(config.devices.nvml_library, library)},
      {"driver_timeout", into(config.devices.driver_timeout, interval)},
      {"over_share", into(config.devices.over_share, over_share)},
      {"cuda_visible_devices", into(config.devices.cuda_names, cuda_names)},
      {"devices",
       [&](const Value& kinds) {
         return read_each(kinds, Value::Type::table, [&](const Value& kind) {
           return read_device_kind(kind, config.devices);
         });
       }},
      {"delivery", [&](const Value& table) { return read_delivery(table, config.delivery); }},
      {"rates", [&](const Value& table) { return config::read_rates(table, config.rates); }},
      {"pools",
       [&](const Value& pools) {
         return read_each(pools, Value::Type::table,
                          [&](const Value& pool) { return read_pool(pool, site); });
       }},
  };
  std::ranges::move(config::keys_of(config.rules), std::back_inserter(keys));
  for (const config::AdapterTable& adapter : config::adapter_tables()) {
    keys.push_back({adapter.name, [&](const Value& table) {
                      config.adapters[table.key] = table;
                      return adapter.check(table);
                    }});
  }
  const config::Value document = TRY(config::parse_document(text));
  TRY(config::read_table(document, keys));
  return config::check_idle_gpus(config.rules, document);
}

}  // namespace

Result<Config> parse_config(std::string_view text, const std::string& file) {
  Config config{.file = file};
  const Status read = read_keys(text, config);
  if (read) return config;
  return Error{concat(file, ':', read.error().cause), read.error().remedy, EINVAL};
}

}  // namespace pinfold
