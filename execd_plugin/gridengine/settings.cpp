#include "execd_plugin/gridengine/settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>

#include "base/text.h"
#include "config/document.h"

namespace pinfold::gridengine {
namespace {

using config::absolute_path;
using config::into;
using config::Value;

// In the order of GpuFigure.
constexpr std::array<std::string_view, 5> kFigures{"gpu_count", "gpu_peak_memory_bytes",
                                                   "gpu_busy_seconds", "gpu_utilization_percent",
                                                   "gpu_energy_joules"};
// Those that reach the accounting file, and that Linux leaves at 0.
constexpr std::array<std::string_view, 7> kSpareFields{
    "ru_ixrss", "ru_idrss", "ru_isrss", "ru_nswap", "ru_msgsnd", "ru_msgrcv", "ru_nsignals"};

Result<std::string> complex_name(const std::string& text) {
  const auto fits = [](unsigned char c) { return std::isgraph(c) != 0 && c != '=' && c != ','; };
  if (!text.empty() && std::ranges::all_of(text, fits)) return text;
  return Error{concat("invalid complex name ", quote(text)),
               "give one from the first column of 'qconf -sc'", EINVAL};
}

Result<std::string> complex_name_or_none(const std::string& text) {
  return text.empty() ? text : complex_name(text);
}

Result<GpuFigure> figure(const std::string& text) {
  const auto* found = std::ranges::find(kFigures, text);
  if (found != kFigures.end()) return static_cast<GpuFigure>(found - kFigures.begin());
  return Error{concat("unknown figure ", quote(text)), "choose from " + join(kFigures, ", "),
               EINVAL};
}

Status read_complex_names(const Value& list, std::vector<std::string>& names) {
  names.clear();
  return read_each(list, Value::Type::array, [&](const Value& name) {
    return into(names.emplace_back(), complex_name)(name);
  });
}

Status read_usage(const Value& table, Settings& settings) {
  return read_each(table, Value::Type::table, [&](const Value& field) -> Status {
    if (std::ranges::find(kSpareFields, field.key) == kSpareFields.end()) {
      return at(field, {"not a spare field", "choose from " + join(kSpareFields, ", "), EINVAL});
    }
    return into(settings.usage[field.key], figure)(field);
  });
}

Status read_settings(const Value& table, Settings& settings) {
  return read_table(
      table,
      {
          {"bin_dir", into(settings.bin_dir, absolute_path)},
          {"memory_complexes",
           [&](const Value& list) { return read_complex_names(list, settings.memory_complexes); }},
          {"gpu_complex", into(settings.gpu_complex, complex_name_or_none)},
          {"cores_from_slots", into(settings.cores_from_slots)},
          {"usage", [&](const Value& fields) { return read_usage(fields, settings); }},
      });
}

}  // namespace

std::string to_string(GpuFigure figure) {
  return std::string(kFigures[static_cast<size_t>(figure)]);
}

std::vector<GpuFigure> all_gpu_figures() {
  std::vector<GpuFigure> figures;
  for (size_t i = 0; i < kFigures.size(); ++i) figures.push_back(static_cast<GpuFigure>(i));
  return figures;
}

Status check_table(const Value& table) {
  Settings settings;
  return read_settings(table, settings);
}

Settings settings_of(const Config& config) {
  Settings settings;
  const auto table = config.adapters.find(kTable);
  if (table != config.adapters.end()) read_settings(table->second, settings).ignore();
  return settings;
}

}  // namespace pinfold::gridengine
