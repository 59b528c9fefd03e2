#include "report/story/host_overview.h"

#include <algorithm>

#include "device/id.h"
#include "report/read/whole.h"
#include "report/summary.h"
#include "resource/need.h"
#include "terminal/figures.h"

namespace pinfold::story {
namespace {

using report::Report;

constexpr size_t kLongestNote = 1024;

std::optional<double> in_seconds(const std::optional<Duration>& span) {
  return span ? std::optional(seconds(*span)) : std::nullopt;
}

Gauge cpu_gauge(const Report& report, const accounting::Whole& whole) {
  const Grant& grant = report.grant;
  const auto busy = busy_cpus(report.cpu_time(), report.wall_time, whole);
  const size_t count = accounting::cpus_had(report);
  const std::string cpus = counted(count, grant.floats                    ? "shared CPU"
                                          : report.requested.counts_cores ? "core"
                                                                          : "CPU");
  return {"CPU", ratio(busy, count),
          concat(busy ? concat(shown(busy, 1), " of ", cpus, " busy") : "not measured, " + cpus,
                 " (", report.unused ? "nothing ran here" : to_string(grant.cpus), ')')};
}

Gauge memory_gauge(const Report& report) {
  const Usage& usage = report.usage;
  std::string words = held_text(usage.peak_held, report.grant.memory);
  if (usage.peak_memory) words += concat("; ", *usage.peak_memory, " with page cache");
  if (usage.peak_swap > Bytes{}) words += concat("; ", shown(usage.peak_swap), " of swap");
  return {"Memory", ratio(usage.peak_held, report.grant.memory), words};
}

// What a part of the run has needed says nothing of the whole.
void add_need(std::vector<Gauge>& gauges, const Report& report) {
  if (!report.usage.needed || report.unused || report.running) return;
  if (report.outcome() == Outcome::oom && report.usage.limit_exceeded == true) {
    gauges.push_back({"Needed", std::nullopt, "unknown, but more than its limit"});
    return;
  }
  std::string words = to_string(*report.usage.needed);
  if (!report.need_doubt.empty()) words += " with all page cache, to be safe";
  for (const auto& [name, meaning] : kDoubts) {
    if (name == report.need_doubt) words += concat(": ", meaning);
  }
  gauges.push_back({"Needed", ratio(report.usage.needed, report.grant.memory), words});
}

void add_locality(std::vector<Gauge>& gauges, const Report& report) {
  if (!report.usage.peak_by_node) return;
  Bytes all;
  Bytes local;
  std::vector<std::string> nodes;
  for (const auto& [node, size] : *report.usage.peak_by_node) {
    all += size;
    if (report.grant.mems.contains(node)) local += size;
    if (size > Bytes{}) nodes.push_back(concat(size, " on ", node));
  }
  if (nodes.empty()) return;
  gauges.push_back(
      {"NUMA", ratio(local, all),
       concat("of its memory on its ", report.grant.mems.size() == 1 ? "node " : "nodes ",
              report.grant.mems, " (", join(nodes, ", "), ')')});
}

void add_devices(std::vector<Gauge>& gauges, const Report& report) {
  const auto heading = [](const auto& id) { return device::is_gpu(id) ? "GPU" : "Device"; };
  for (const device::Usage& gpu : report.devices) {
    const auto& figures = gpu.figures;
    std::string words = printable(gpu.id, 64);
    if (figures.peak_memory) words += concat(", held ", *figures.peak_memory);
    if (gpu.share) words += concat(figures.peak_memory ? " of " : ", a share of ", *gpu.share);
    if (!gpu.granted) words += ", not granted";
    if (gpu.health) words += ": " + printable(*gpu.health);
    const auto used = gpu.share_utilization ? gpu.share_utilization : figures.mean_utilization;
    gauges.push_back({concat(heading(gpu.id), gpu.number ? ' ' + printable(*gpu.number, 8) : ""),
                      ratio(used, 100), words});
  }
  for (const std::string& id : report.grant.devices) {
    if (std::ranges::count(report.devices, id, &device::Usage::id) > 0) continue;
    gauges.push_back({heading(id), {}, printable(id, 64) + ", not measured"});
  }
}

std::string stalls_of(const Report& report) {
  const Usage& usage = report.usage;
  if (!usage.cpu_stall.some && !usage.memory_stall.some && !usage.io_stall.some) return "";
  const auto part = [&](const Stall& stall) {
    return percent(ratio(in_seconds(stall.some), in_seconds(report.wall_time)));
  };
  return concat(part(usage.cpu_stall), " of the time for a CPU, ", part(usage.memory_stall),
                " for memory, ", part(usage.io_stall), " for I/O");
}

std::vector<std::string> notes_of(Report report) {
  // A job that still runs has left nothing behind.
  if (report.running) {
    report.rogues = {};
    report.scratch.reset();
    report.usage.left.reset();
  }
  std::vector<std::string> notes = report::incidents(report);
  for (std::string& note : notes) note = printable(note, kLongestNote);
  return notes;
}

}  // namespace

Headline headline_of(const Report& report, const std::string& where) {
  const auto time = [&](const char* word) {
    return report.wall_time ? word + shown(report.wall_time) : "";
  };
  if (report.running) return {State::running, "running", time(" for ")};
  return {report.outcome() == Outcome::ok ? State::succeeded : State::failed,
          report::ending(report) + where, time(" after ")};
}

std::optional<double> busy_cpus(std::optional<Duration> used, std::optional<Duration> wall,
                                const accounting::Whole& whole) {
  return ratio(in_seconds(used), in_seconds(whole.running(wall)));
}

std::string held_text(std::optional<Bytes> held, std::optional<Bytes> limit) {
  return concat(held ? concat("held ", *held) : "not measured",
                limit ? concat(held ? " of " : ", limit ", *limit) : ", no limit");
}

HostOverview host_overview(const Report& report, const accounting::Whole& whole) {
  HostOverview host{.name = shown_text(report.host),
                    .run = "run " + printable(report.run_id, 64),
                    .gauges = {cpu_gauge(report, whole), memory_gauge(report)},
                    .stalls = stalls_of(report),
                    .notes = notes_of(report)};
  if (report.origin && whole_job_of(report.origin->id))
    host.run += ", component " + printable(report.origin->id, 64);
  if (whole.host_count > 1) host.headline = headline_of(report);
  add_need(host.gauges, report);
  add_locality(host.gauges, report);
  add_devices(host.gauges, report);
  return host;
}

}  // namespace pinfold::story
