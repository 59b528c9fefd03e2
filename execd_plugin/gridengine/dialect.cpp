#include "execd_plugin/gridengine/dialect.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <map>

#include "base/directory.h"
#include "base/text.h"
#include "base/units.h"
#include "device/inventory.h"
#include "execd_plugin/gridengine/failure.h"

namespace pinfold::gridengine {
namespace {

constexpr std::array<std::string_view, 6> kQueueLimits{"h_rss",  "s_rss",  "h_vmem",
                                                       "s_vmem", "h_data", "s_data"};
// The kernel takes no memory limit from here up.
constexpr uint64_t kAmountBound = uint64_t{1} << 62;

uint64_t unit_of(char suffix) {
  const size_t power = std::string_view("kmgt").find(static_cast<char>(std::tolower(suffix)));
  uint64_t unit = 1;
  for (size_t i = 0; power != std::string_view::npos && i <= power; ++i) {
    unit *= std::isupper(suffix) != 0 ? 1024 : 1000;
  }
  return unit;
}

// The qmaster takes all that strtod does, such as "1e9".
std::optional<uint64_t> scale_real(const std::string& number, uint64_t unit) {
  char* end = nullptr;
  const long double value = std::strtold(number.c_str(), &end) * unit;
  if (number.empty() || *end != '\0' || !(value >= 0 && value <= kAmountBound - 1))
    return std::nullopt;
  const auto whole = static_cast<uint64_t>(value);
  return whole + (whole < value ? 1 : 0);  // std::ceil would cost each launch a library
}

// The qmaster books 8 for "010", and keeps only 32 bits of such a number.
std::optional<uint64_t> scale_octal_or_hex(std::string_view number, uint64_t unit) {
  const bool is_hex = number.starts_with("0x") || number.starts_with("0X");
  const auto value =
      is_hex ? parse_integer<uint32_t>(number.substr(2), 16) : parse_integer<uint32_t>(number, 8);
  return value ? scale_decimal(concat(*value), unit) : std::nullopt;
}

std::optional<uint64_t> scale(const std::string& number, uint64_t unit) {
  if (number.starts_with('0') && number.find('.') == std::string::npos) {
    return scale_octal_or_hex(number, unit);
  }
  const auto exact = scale_decimal(number, unit);
  return exact ? exact : scale_real(number, unit);
}

}  // namespace

Result<TaskName> name_task(const std::string& directory) {
  const bool is_master = base_name(parent_path(directory)) == "active_jobs";
  const std::string job_directory = is_master ? directory : parent_path(directory);
  const auto id = as_job_id(base_name(job_directory));
  if (id && base_name(parent_path(job_directory)) == "active_jobs") {
    return TaskName{*id, job_directory, is_master ? "" : base_name(directory)};
  }
  return Error{concat(quote(directory), " is not a job's directory in execd's spool"),
               "do not run this program, but name it as Grid Engine's shepherd_cmd"};
}

std::vector<AllocatedHost> parse_hostfile(std::string_view text) {
  std::vector<AllocatedHost> hosts;
  std::map<std::string_view, size_t> places;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> row = words(line);
    if (row.empty()) continue;
    const auto [place, is_new] = places.emplace(row[0], hosts.size());
    if (is_new) hosts.push_back({printable(row[0]), 0U});
    std::optional<unsigned>& cpus = hosts[place->second].cpus;
    const auto slots = row.size() > 1 ? parse_integer<unsigned>(row[1]) : std::nullopt;
    cpus = cpus && slots ? std::optional(*cpus + *slots) : std::nullopt;
  }
  return hosts;
}

bool is_queue_limit(std::string_view name) {
  return std::ranges::count(kQueueLimits, name) > 0;
}

Result<std::optional<uint64_t>> parse_amount(std::string_view text, uint64_t factor) {
  std::string number(text);
  if (strcasecmp(number.c_str(), "infinity") == 0) return std::nullopt;
  // What `qsub -l gpu` asks for.
  if (strcasecmp(number.c_str(), "true") == 0) number = "1";
  if (strcasecmp(number.c_str(), "false") == 0) number = "0";
  uint64_t unit = number.empty() ? 1 : unit_of(number.back());
  if (unit > 1) number.pop_back();
  if (!__builtin_mul_overflow(unit, factor, &unit)) {
    const auto amount = scale(number, unit);
    if (amount && *amount < kAmountBound) return amount;
  }
  return bad_job(concat("the amount ", quote(text), " is invalid or too large"),
                 "write one such as 512M or 1.5G");
}

bool looks_like_a_sum(std::string_view text) {
  constexpr size_t kPointAndDecimals = 4;
  if (text.ends_with('K') || text.ends_with('M') || text.ends_with('G')) text.remove_suffix(1);
  return text.size() > kPointAndDecimals && text[text.size() - kPointAndDecimals] == '.';
}

const Device* find_gpu(std::string_view id, const topology::Topology& machine) {
  if (const Device* named = machine.find_device(id)) {
    return named->kind == kGpuKind ? named : nullptr;
  }
  auto index = parse_integer<size_t>(id.substr(id.find_last_not_of("0123456789") + 1));
  if (!index || id.starts_with("GPU-") || id.starts_with("MIG-")) return nullptr;
  // Indexes shift when a card fails, and the job would get another job's card.
  if (std::ranges::count(machine.devices, device::kUnavailableKind, &Device::kind) > 0) {
    return nullptr;
  }
  for (const Device& device : machine.devices) {
    if (device.kind == kGpuKind && (*index)-- == 0) return &device;
  }
  return nullptr;
}

Result<CpuSet> parse_binding(std::string_view text, const topology::Topology& topology) {
  CpuSet cpus;
  if (text.empty() || text == "NULL" || text == "nullptr") return cpus;
  unsigned sockets = 0;
  unsigned cores = 0;
  for (const char part : text.substr(text.rfind(':') + 1)) {
    if (part == 'S' || part == 's') {
      ++sockets;
      cores = 0;
    }
    if (part == 'C' || part == 'c') ++cores;
    if (part != 'c') continue;
    const auto threads = topology.core_cpus(sockets - 1, cores - 1);
    if (!threads) {
      return bad_job(concat("the binding ", quote(text), " names a core that this host lacks"),
                     "restart execd, if the host's CPUs have changed");
    }
    cpus |= *threads;
  }
  if (!cpus.empty()) return cpus;
  return bad_job(concat("the binding ", quote(text), " names no core"), "change -binding");
}

Result<CpuSet> parse_bitmap(std::string_view text) {
  constexpr unsigned kWordBits = 32;
  CpuSet cpus;
  if (text.empty() || text == "NONE") return cpus;
  const std::vector<std::string_view> parts = split(text, ',');
  size_t first = parts.size() * kWordBits;
  for (std::string_view part : parts) {
    first -= kWordBits;
    if (part.starts_with("0x")) part.remove_prefix(2);
    // hwloc leaves a word of zeros empty.
    const auto word = part.empty() ? 0 : parse_integer<uint32_t>(part, 16);
    if (!word || first > kMaxId) {
      return bad_job(concat("the binding ", quote(text), " is not a set of CPUs"),
                     "change -binding");
    }
    for (unsigned bit = 0; bit < kWordBits; ++bit) {
      if ((*word >> bit & 1U) != 0) cpus.insert(first + bit);
    }
  }
  return cpus;
}

}  // namespace pinfold::gridengine
