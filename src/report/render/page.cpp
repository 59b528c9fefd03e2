#include "report/render/page.h"

#include <algorithm>

#include "report/read/advice.h"
#include "report/read/entry.h"
#include "report/read/whole.h"
#include "report/summary.h"
#include "resource/need.h"
#include "terminal/figures.h"
#include "terminal/output.h"

namespace pinfold::render {
namespace {

using accounting::Run;
using report::Report;

constexpr size_t kLongestCommand = 1024;

std::optional<double> in_seconds(const std::optional<Duration>& span) {
  return span ? std::optional(seconds(*span)) : std::nullopt;
}

class Page {
 public:
  Page(const Run& run, const Palette& palette)
      : run_(run), whole_(accounting::whole_of(run)), palette_(palette) {}

  std::string text(const std::string& title) {
    add_facts();
    if (whole_.host_count > 1) add_all_hosts();
    for (const Report& report : run_) add_host(report);
    add_missing_hosts();
    const std::vector<std::string> advice = accounting::advise(run_);
    if (!advice.empty()) rows_.emplace_back();
    add_lines("Advice", advice, Colour::yellow);
    return concat(palette_.paint(Colour::bold, title), ' ', headline(), '\n', table(rows_, "  "));
  }

 private:
  [[nodiscard]] std::string ending(const Report& report, const std::string& where = {}) const {
    const bool failed = report.outcome() != Outcome::ok;
    return concat(
        palette_.paint(failed ? Colour::red : Colour::green, report::ending(report) + where),
        report.wall_time ? " after " + shown(report.wall_time) : "");
  }

  [[nodiscard]] std::string headline() const {
    Report job = *whole_.decisive;
    job.reason = whole_.reason;
    job.exit = whole_.exit;
    job.first_cause = whole_.outcome;
    job.wall_time = whole_.wall_time;
    const bool names_host = whole_.host_count > 1 && job.reason == report::Reason::oom;
    return ending(job, names_host ? " on " + shown_text(job.node(), 64) : "");
  }

  void add_lines(std::string heading, const std::vector<std::string>& lines, Colour colour) {
    for (const std::string& line : lines)
      rows_.push_back({std::exchange(heading, {}), palette_.paint(colour, line)});
  }

  void add_bar(const std::string& heading, std::optional<double> fraction,
               const std::string& words) {
    rows_.push_back({heading, concat(bar(fraction, palette_), "  ", words)});
  }

  void add_facts() {
    const Report& first = *whole_.leader;
    rows_.push_back({"User", shown_text(first.user.value_or(""))});
    std::vector<std::string> labels;
    for (const auto& [key, value] : first.labels)
      labels.push_back(concat(printable(key, 60), '=', printable(value)));
    if (!labels.empty()) rows_.push_back({"Labels", join(labels, "  ")});
    if (first.command) rows_.push_back({"Command", printable(*first.command, kLongestCommand)});
    // The end of a host that went down is only when it came back.
    const Report& last = *std::ranges::max_element(run_, {}, [](const Report& report) {
      return std::pair<bool, const std::string&>(!report.host_went_down, report.ended);
    });
    rows_.push_back({"Ran", concat(shown_text(run_.front().started.value_or("")), " to ",
                                   shown_text(last.ended))});
    if (whole_.suspended > Duration{}) {
      rows_.back().back() += ", and was suspended for " + format_duration(whole_.suspended);
    }
  }

  // A sum that lacks one host's part is unknown.
  void add_all_hosts() {
    using accounting::sum_over;
    size_t cpus = 0;
    for (const Report& report : run_) cpus += report.cpus_asked_for().value_or(report.cpu_count());
    rows_.emplace_back();
    rows_.push_back({palette_.paint(Colour::bold, counted(whole_.host_count, "host")), "together"});
    if (whole_.host_count > run_.size()) {
      const std::string words =
          concat("not known: ", run_.size(), " of ", whole_.host_count, " hosts reported");
      add_bar("CPU", {}, words);
      add_bar("Memory", {}, words);
      return;
    }
    const auto used = sum_over(run_, [](const Report& report) { return report.cpu_time(); });
    const auto busy = ratio(in_seconds(used), in_seconds(whole_.running(whole_.wall_time)));
    const auto held = sum_over(run_, [](const Report& report) { return report.usage.peak_held; });
    const auto limit = sum_over(run_, [](const Report& report) { return report.grant.memory; });
    add_bar("CPU", ratio(busy, cpus),
            concat(shown(busy, 1), " of ", counted(cpus, "CPU"), " busy"));
    add_bar("Memory", ratio(held, limit), held_text(held, limit));
  }

  void add_missing_hosts() {
    const size_t named = run_.size() + whole_.missing.size();
    if (whole_.host_count > run_.size()) rows_.emplace_back();
    for (const AllocatedHost& host : whole_.missing) {
      rows_.push_back(
          {palette_.paint(Colour::bold, shown_text(host.name, 64)),
           concat("no report",
                  host.cpus ? "; the job had " + counted(*host.cpus, "CPU") + " there" : "")});
    }
    if (whole_.host_count <= named) return;
    rows_.push_back(
        {palette_.paint(Colour::bold, counted(whole_.host_count - named, "host")), "no report"});
  }

  static std::string held_text(std::optional<Bytes> held, std::optional<Bytes> limit) {
    return concat(held ? concat("held ", *held) : "not measured",
                  limit ? concat(held ? " of " : ", limit ", *limit) : ", no limit");
  }

  void add_host(const Report& report) {
    rows_.emplace_back();
    std::string words = "run " + printable(report.run_id, 64);
    if (report.origin && whole_job_of(report.origin->id))
      words += ", component " + printable(report.origin->id, 64);
    if (whole_.host_count > 1) words += ", " + ending(report);
    rows_.push_back({palette_.paint(Colour::bold, shown_text(report.host)), words});
    add_cpu(report);
    add_memory(report);
    add_need(report);
    add_locality(report);
    add_devices(report);
    add_stalls(report);
    std::vector<std::string> notes = report::incidents(report);
    for (std::string& note : notes) note = printable(note, kLongestCommand);
    add_lines("Notes", notes, Colour::red);
  }

  void add_cpu(const Report& report) {
    const Grant& grant = report.grant;
    const auto busy =
        ratio(in_seconds(report.cpu_time()), in_seconds(whole_.running(report.wall_time)));
    const size_t count = report.cpus_asked_for().value_or(report.cpu_count());
    const std::string cpus = counted(count, grant.floats                    ? "shared CPU"
                                            : report.requested.counts_cores ? "core"
                                                                            : "CPU");
    add_bar("CPU", ratio(busy, count),
            concat(busy ? concat(shown(busy, 1), " of ", cpus, " busy") : "not measured, " + cpus,
                   " (", report.unused ? "nothing ran here" : to_string(grant.cpus), ')'));
  }

  void add_memory(const Report& report) {
    const Usage& usage = report.usage;
    std::string words = held_text(usage.peak_held, report.grant.memory);
    if (usage.peak_memory) words += concat("; ", *usage.peak_memory, " with page cache");
    if (usage.peak_swap > Bytes{}) words += concat("; ", shown(usage.peak_swap), " of swap");
    add_bar("Memory", ratio(usage.peak_held, report.grant.memory), words);
  }

  void add_need(const Report& report) {
    if (!report.usage.needed || report.unused) return;
    std::string words = to_string(*report.usage.needed);
    if (!report.need_doubt.empty()) words += " with all page cache, to be safe";
    for (const auto& [name, meaning] : kDoubts) {
      if (name == report.need_doubt) words += concat(": ", meaning);
    }
    add_bar("Needed", ratio(report.usage.needed, report.grant.memory), words);
  }

  void add_locality(const Report& report) {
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
    add_bar("NUMA", ratio(local, all),
            concat("of its memory on its ", report.grant.mems.size() == 1 ? "node " : "nodes ",
                   report.grant.mems, " (", join(nodes, ", "), ')'));
  }

  void add_devices(const Report& report) {
    const auto heading = [](const auto& id) { return accounting::is_gpu(id) ? "GPU" : "Device"; };
    for (const device::Usage& gpu : report.devices) {
      const auto& figures = gpu.figures;
      std::string words = printable(gpu.id, 64);
      if (figures.peak_memory) words += concat(", held ", *figures.peak_memory);
      if (gpu.share) words += concat(figures.peak_memory ? " of " : ", a share of ", *gpu.share);
      if (!gpu.granted) words += ", not granted";
      if (gpu.health) words += ": " + printable(*gpu.health);
      const auto used = gpu.share_utilization ? gpu.share_utilization : figures.mean_utilization;
      add_bar(heading(gpu.id), ratio(used, 100), words);
    }
    for (const std::string& id : report.grant.devices) {
      if (std::ranges::count(report.devices, id, &device::Usage::id) > 0) continue;
      add_bar(heading(id), {}, printable(id, 64) + ", not measured");
    }
  }

  void add_stalls(const Report& report) {
    const Usage& usage = report.usage;
    if (!usage.cpu_stall.some && !usage.memory_stall.some && !usage.io_stall.some) return;
    const auto part = [&](const Stall& stall) {
      return percent(ratio(in_seconds(stall.some), in_seconds(report.wall_time)));
    };
    rows_.push_back({"Stalls", concat(part(usage.cpu_stall), " of the time for a CPU, ",
                                      part(usage.memory_stall), " for memory, ",
                                      part(usage.io_stall), " for I/O")});
  }

  const Run& run_;
  const accounting::Whole whole_;
  const Palette& palette_;
  Rows rows_;
};

}  // namespace

std::string report_pages(const std::vector<Run>& runs, const Palette& palette) {
  std::vector<std::string> pages;
  const std::vector<accounting::RunNumber> numbers = accounting::number_runs(runs);
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto [number, count] = numbers[i];
    std::string title = concat("Job ", accounting::whole_id(runs[i].front()));
    if (count > 1) title += concat(", run ", number, " of ", count, ',');
    pages.push_back(Page(runs[i], palette).text(title));
  }
  return join(pages, "\n");
}

}  // namespace pinfold::render
