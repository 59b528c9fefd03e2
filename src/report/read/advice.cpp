#include "report/read/advice.h"

#include <algorithm>

#include "base/text.h"
#include "report/lists.h"
#include "report/options.h"
#include "report/read/evidence.h"
#include "report/read/sizing.h"

namespace pinfold::accounting {
namespace {

using report::Report;

class Adviser : Evidence {
 public:
  using Evidence::Evidence;

  std::vector<std::string> advise() && {
    const Outcome outcome = whole_.outcome;
    if (outcome == Outcome::oom) more_memory();
    const bool would_run_out = outcome != Outcome::oom && passed_limit_in_watch_mode();
    if (would_run_out) needed_memory();
    if (outcome == Outcome::failed) address_space();
    if (whole_.timed_out()) more_time();
    // A run that has failed may have stopped before its real work. And a host without a report may
    // have needed the most.
    if (outcome == Outcome::ok || outcome == Outcome::timeout) {
      fewer_hosts();
    }
    if (outcome == Outcome::ok) {
      if (whole_.host_count == run_.size()) {
        if (!would_run_out) less_memory();
        fewer_cpus();
      }
      less_time();
    }
    cpu_stalls();
    other_stalls();
    gpus();
    if (left_processes()) {
      say("left processes running: end the script with 'wait', or stop them");
    }
    return std::move(advice_);
  }

 private:
  template <typename... Parts>
  void say(const Parts&... parts) {
    advice_.push_back(concat(parts...));
  }

  [[nodiscard]] std::string on_each_host(const MemoryOption& option) const {
    return run_.size() > 1 && option.name.empty() ? " on each host" : "";
  }

  // The option with which a host that has `cpus` gets `total`.
  [[nodiscard]] std::string asking(const Report& report, const MemoryOption& option, Bytes total,
                                   std::optional<size_t> cpus) const {
    const size_t parts = option.cpus ? std::max<size_t>(cpus.value_or(*option.cpus), 1) : 1;
    const Bytes each = round_up(static_cast<double>(total.count) / static_cast<double>(parts));
    return report::with_size(report, option, each) + on_each_host(option);
  }

  void more_memory() {
    if (!ran_out_at_own_limit()) {
      return say("memory ran out outside the job: run it again, and tell the admins");
    }
    // The host that leads knows best how the user asked.
    const Report& leader = *whole_.leader;
    const Bytes lowest = memory_request(leader);
    std::vector<std::string> raised;
    for (const MemoryOption& option : report::memory_options(leader)) {
      const Bytes had = option.cpus ? lowest : std::max(lowest, largest_request());
      if (option.total < had + had) raised.push_back(asking(leader, option, had + had, {}));
    }
    if (!raised.empty()) say("asked for ", lowest, " and ran out: ask for ", join(raised, " "));
  }

  [[nodiscard]] bool passed_limit_in_watch_mode() const {
    return std::ranges::any_of(run_, [](const Report& report) {
      return report.watch && std::ranges::count(report.watch->effects, "oom_kill") > 0;
    });
  }

  [[nodiscard]] static std::string need_of(const Report& report) {
    return concat(is_need_measured(report) ? "needed " : "needed at most ",
                  memory_needed(report).value_or(Bytes{}));
  }

  // No limit has stopped the job, so it has shown its need.
  void needed_memory() {
    const Report& leader = *whole_.leader;
    const Report& most = highest(memory_needed);
    least_memory_ = with_margin(memory_needed(most).value_or(Bytes{}));
    std::vector<std::string> raised;
    for (const MemoryOption& option : report::memory_options(leader)) {
      const Bytes each = round_up(most_for_each_part(option));
      if (each.count * option.cpus.value_or(1) <= option.total.count) continue;
      raised.push_back(report::with_size(leader, option, each) + on_each_host(option));
    }
    if (raised.empty()) return;
    say("asked for ", memory_request(leader), ", ", need_of(most), ": ask for ", join(raised, " "));
  }

  void address_space() {
    for (const MemoryOption& option : report::memory_options(*whole_.leader)) {
      if (!limits_address_space(option)) continue;
      say(option.name, " limited each process to ", option.total,
          " of address space, used or not: if one could not get memory, ask for ",
          asking(*whole_.leader, option, option.total + option.total, {}));
    }
  }

  void less_memory() {
    if (!shows_memory_need()) return;
    const Report& most = highest(memory_needed);
    const Bytes needed = memory_needed(most).value_or(Bytes{});
    const std::string finding = need_of(most);
    const bool is_split = has_smaller_steps();
    if (!is_split) enough_memory_ = with_margin(needed);
    for (const MemoryOption& option : report::memory_options(*whole_.leader)) {
      const Bytes each = round_up(most_for_each_part(option));
      const size_t parts = option.cpus.value_or(1);
      if (static_cast<double>(each.count) * parts > kWorthReducing * option.total.count) continue;
      if (limits_address_space(option)) {
        say("asked for ", option.total, ", ", finding, ": lower ", option.name,
            " only in steps, since it also counts memory that is reserved and never used");
      } else if (is_split && option.cpus) {
        say("asked for ", option.total, ", ", finding, ": lower ", report::name_of(most, option),
            " only as far as its largest step allows");
      } else {
        say("asked for ", option.total, ", ", finding, ": ask for ",
            report::with_size(most, option, each), on_each_host(option));
      }
    }
  }

  // Hosts can differ in how many CPUs the option counts there.
  [[nodiscard]] double most_for_each_part(const MemoryOption& option) const {
    double most = 0;
    for (const Report& report : run_) {
      const auto& options = report.requested.memory_options;
      const auto here = std::ranges::find(options, option.name, &MemoryOption::name);
      const auto cpus = here != options.end() ? here->cpus : report.requested.cpus;
      const unsigned parts = option.cpus ? std::max(cpus.value_or(1), 1U) : 1;
      const Bytes enough = with_margin(memory_needed(report).value_or(Bytes{}));
      most = std::max(most, static_cast<double>(enough.count) / parts);
    }
    return most;
  }

  void fewer_cpus() {
    if (!shows_cpu_need()) return;
    const Report& most = highest([this](const Report& report) { return busy_cpus(report); });
    const double busy = busy_cpus(most).value_or(0);
    const size_t asked = most.cpus_asked_for().value_or(0);
    const auto [text, cpus] = report::cpu_option(*whole_.leader, cpus_needed(), run_.size());
    if (static_cast<double>(cpus) > kWorthReducing * asked) return;
    const bool is_serial = run_.size() == 1 && cpus == 1 && busy >= 0.8 && most.usage.peak_busy;
    say("had ", counted(asked, report::cpu_word(most)), ", kept ", fixed(busy, 1), " busy",
        is_serial ? ", as a serial program does" : "", ": ask for ", text, memory_with(cpus));
  }

  // Fewer CPUs would take away the memory that comes with each.
  [[nodiscard]] std::string memory_with(size_t cpus) const {
    std::vector<std::string> raised;
    for (const MemoryOption& option : report::memory_options(*whole_.leader)) {
      if (!option.cpus) continue;
      Bytes total = std::max({option.total, largest_request(), least_memory_});
      if (enough_memory_ && !limits_address_space(option)) total = std::min(total, *enough_memory_);
      raised.push_back(asking(*whole_.leader, option, total, cpus));
    }
    return raised.empty() ? "" : ", and in that case for " + join(raised, " ");
  }

  void more_time() {
    const auto limit = time_reached();
    if (!limit) return say("ran out of time: ask for more");
    say("ran out of time: ask for ", report::time_option(*whole_.leader, round_up(2 * *limit)));
  }

  void less_time() {
    const auto& limit = whole_.leader->requested.time_limit;
    if (!limit || whole_.wall_time < kShortRun || whole_.wall_time > kLongestRun) return;
    const Duration took = whole_.wall_time.value_or(Duration{});
    const Duration enough = round_up(2 * took);
    if (enough > *limit / 2) return;
    say("asked for ", format_duration(*limit), ", took ", format_duration(took), ": ask for ",
        report::time_option(*whole_.leader, enough), ", so that it can start sooner");
  }

  void fewer_hosts() {
    constexpr size_t kMostNamed = 8;
    std::vector<std::string> names;
    for (const Report& report : run_) {
      if (is_unused(report)) names.push_back(printable(report.node(), 64));
    }
    const size_t count = names.size();
    if (count == 0 || count == run_.size()) return;
    names.resize(std::min(count, kMostNamed));
    const std::string option = report::host_option(*whole_.leader, whole_.host_count - count);
    say("never used ", report::some_of(names, count), ": ask for fewer hosts",
        option.empty() ? "" : " with ", option, ", or start work on each one");
  }

  // While some of a job's threads run, the others wait because it has too many. While none runs,
  // other work has its CPUs.
  void cpu_stalls() {
    const Report& worst =
        highest([this](const Report& r) { return stalled(r, r.usage.cpu_stall); });
    const double some = stalled(worst, worst.usage.cpu_stall);
    if (some < kNotableStall) return;
    const double full = part_of_run(worst, worst.usage.cpu_stall.full).value_or(0);
    const auto asked = static_cast<double>(worst.cpus_asked_for().value_or(1));
    const bool has_too_many = some - full >= kNotableStall &&
                              busy_cpus(worst).value_or(0) + some > 1.1 &&
                              busy_cpus(worst).value_or(0) >= 0.7 * asked;
    say("waited ", fixed(some * 100, 0), "% of the time for a CPU",
        has_too_many         ? ": start fewer threads, or ask for more cores"
        : worst.grant.floats ? " that other work was using: ask for cores of its own"
                             : " that other work was using: tell the admins");
  }

  void other_stalls() {
    const std::pair<Stall Usage::*, const char*> stalls[] = {
        {&Usage::memory_stall, "memory: ask for more, which also leaves room for page cache"},
        {&Usage::io_stall, "disks: read and write in larger pieces, or use a faster file system"}};
    for (const auto& stall : stalls) {
      const auto part = [&](const Report& r) { return stalled(r, r.usage.*stall.first); };
      if (const double worst = part(highest(part)); worst >= kNotableStall) {
        say("waited ", fixed(worst * 100, 0), "% of the time for ", stall.second);
      }
    }
  }

  void gpus() {
    for (const Report& report : run_) {
      for (const device::Usage& gpu : report.devices) {
        const auto& peak = gpu.figures.peak_memory;
        if (gpu.over_share && gpu.share && peak) {
          say("asked for ", *gpu.share, " of a GPU, held ", *peak, ": ask for ",
              round_up(kMargin * peak->count));
        }
        if (!gpu.granted) say("used ", printable(gpu.id, 64), ", which it was not granted");
      }
    }
    const auto [unused, slow] = idle_gpus();
    if (unused > 0) say("never used ", counted(unused, "GPU"), ": ask for fewer");
    if (slow > 0) {
      say("kept ", counted(slow, "GPU"), " under ", fixed(kIdleGpuPercent, 0),
          "% busy: ask for a share of one, or give it data faster");
    }
  }

  std::optional<Bytes> enough_memory_;  // for any one host, if the run has shown that
  Bytes least_memory_{};                // the same, if that is more than the job asked for
  std::vector<std::string> advice_;
};

}  // namespace

std::vector<std::string> advise(const Run& run) {
  return Adviser(run).advise();
}

}  // namespace pinfold::accounting
