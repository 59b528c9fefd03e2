#include "report/read/series_advice.h"

#include "base/text.h"
#include "report/options.h"
#include "report/read/sizing.h"

namespace pinfold::accounting {
namespace {

using report::Report;

struct Trouble {
  bool (*is_in)(const Evidence&);
  const char* words;
  bool is_grave = false;  // so that one run is enough
};

constexpr std::array<Trouble, 8> kTroubles{{
    {[](const Evidence& run) {
       return run.whole().outcome == Outcome::oom && !run.ran_out_at_own_limit();
     },
     "died when memory ran out outside the job: run again, and tell the admins", true},
    {[](const Evidence& run) { return run.idle_gpus().unused > 0; },
     "left a GPU unused: ask for fewer"},
    {[](const Evidence& run) { return run.idle_gpus().slow > 0; },
     "kept a GPU mostly idle: ask for a share of one, or give it data faster"},
    {[](const Evidence& run) {
       return run.run().size() > 1 && run.whole().outcome == Outcome::ok &&
              std::ranges::any_of(run.run(), is_unused);
     },
     "never used one of the hosts: ask for fewer hosts, or start work on each one"},
    {[](const Evidence& run) { return run.waited_for(&Usage::cpu_stall); },
     "often waited for a CPU: start fewer threads, or ask for more cores"},
    {[](const Evidence& run) { return run.waited_for(&Usage::memory_stall); },
     "often waited for memory: ask for more, which also leaves room for page cache"},
    {[](const Evidence& run) { return run.waited_for(&Usage::io_stall); },
     "often waited for disks: read and write in larger pieces, or use a faster file system"},
    {[](const Evidence& run) { return run.left_processes(); },
     "left processes running: end the script with 'wait', or stop them"},
}};

Bytes for_each_cpu(const Report& host, Bytes size) {
  std::optional<unsigned> cpus = host.requested.cpus;
  for (const MemoryOption& option : host.requested.memory_options) {
    if (option.cpus) cpus = option.cpus;
  }
  return {size.count / std::max(cpus.value_or(1), 1U)};
}

}  // namespace

void SeriesAdviser::cover_use(const Evidence& run) {
  for (const Report& host : run.run()) {
    if (const auto needed = memory_needed(host)) {
      if (*needed >= needed_) need_is_measured_ = is_need_measured(host);
      needed_ = std::max(needed_, *needed);
      by_host_.used = std::max(by_host_.used, with_margin(*needed));
      by_cpu_.used = std::max(by_cpu_.used, for_each_cpu(host, with_margin(*needed)));
    }
    busy_ = std::max(busy_, run.busy_cpus(host));
  }
  has_smaller_steps_ = has_smaller_steps_ || run.has_smaller_steps();
  enough_cpus_ = std::max(enough_cpus_, run.cpus_needed());
  longest_ = std::max(longest_, std::min(run.whole().wall_time.value_or(Duration{}), kLongestRun));
}

void SeriesAdviser::keep_time(const Evidence& run) {
  kept_time_ = std::max(kept_time_, run.whole().leader->requested.time_limit.value_or(Duration{}));
}

void SeriesAdviser::count_troubles(const Evidence& run) {
  for (size_t i = 0; i < kTroubles.size(); ++i) troubles_.at(i) += kTroubles[i].is_in(run) ? 1 : 0;
}

void SeriesAdviser::add_running(const Evidence& run) {
  cover_use(run);
  keep_time(run);
}

void SeriesAdviser::add_ended(const Evidence& run) {
  const Whole& whole = run.whole();
  const Report& leader = *whole.leader;
  const Bytes own = memory_request(leader);
  const Bytes request = run.run().size() == 1 ? own : std::max(own, run.largest_request());
  const Bytes each = for_each_cpu(leader, own);
  if (!newest_ || leader.started > newest_->started) {
    newest_ = leader;
    newest_hosts_ = whole.host_count;
    by_host_.newest = request;
    by_cpu_.newest = each;
  }
  cover_use(run);
  count_troubles(run);

  const bool succeeded = whole.outcome == Outcome::ok;
  const bool timed_out = whole.timed_out();
  const bool ran_out = whole.outcome == Outcome::oom && run.ran_out_at_own_limit();
  if (whole.outcome != Outcome::lost && whole.outcome != Outcome::cancelled) ++ended_;
  if (succeeded) ++succeeded_;
  if (ran_out) {
    by_host_.stopped.add(request);
    by_cpu_.stopped.add(each);
  }
  // It was stopped before its end, so it has not shown how long it takes.
  if (whole.outcome == Outcome::oom) keep_time(run);
  if (const auto limit = run.time_reached(); limit && timed_out) out_of_time_.add(*limit);

  // A host without a report may have needed the most.
  const bool is_partial = timed_out || (succeeded && whole.host_count > run.run().size());
  if (is_partial || (succeeded && !run.shows_memory_need())) {
    by_host_.kept = std::max(by_host_.kept, request);
    by_cpu_.kept = std::max(by_cpu_.kept, each);
  }
  const bool is_short = whole.running(whole.wall_time).value_or(kShortRun) < kShortRun;
  if (is_partial || (succeeded && !is_short && !run.shows_cpu_need()))
    enough_cpus_ = std::max(enough_cpus_, leader.cpus_asked_for().value_or(0));
}

// The CPUs are settled first, since some memory options count once for each of them.
class SeriesAdviser::Draft {
 public:
  Draft(const SeriesAdviser& seen, const Report& newest, std::string_view noun)
      : seen_(seen),
        newest_(newest),
        noun_(noun),
        // Where most runs fail, the few others say little of the real work.
        may_lower_(seen.succeeded_ > 0 && 2 * seen.succeeded_ >= seen.ended_) {}

  SeriesAdvice finish() && {
    memory(fewer_cpus());
    time();
    for (size_t i = 0; i < kTroubles.size(); ++i) {
      const size_t count = seen_.troubles_.at(i);
      if (count > 0 && (kTroubles[i].is_grave || 4 * count >= seen_.ended_))
        advice_.notes.push_back(concat(counted(count, noun_), ' ', kTroubles[i].words));
    }
    // Options can be pasted. Plain amounts are read.
    const auto is_option = [](const std::string& part) { return part.starts_with('-'); };
    advice_.request = join(parts_, std::ranges::all_of(parts_, is_option) ? " " : ", ");
    return std::move(advice_);
  }

 private:
  template <typename... Parts>
  void because(const Parts&... parts) {
    advice_.reasons.push_back(concat(parts...));
  }

  std::optional<size_t> fewer_cpus() {
    if (!may_lower_ || !seen_.busy_) return std::nullopt;
    const size_t asked = newest_.cpus_asked_for().value_or(0);
    auto [text, cpus] = report::cpu_option(newest_, seen_.enough_cpus_, seen_.newest_hosts_);
    if (static_cast<double>(cpus) > kWorthReducing * asked) return std::nullopt;
    parts_.push_back(std::move(text));
    because("had ", counted(asked, report::cpu_word(newest_)), ", and the busiest ", noun_,
            " kept ", fixed(*seen_.busy_, 1), " busy");
    return cpus;
  }

  void memory(std::optional<size_t> new_cpus) {
    std::string reason;
    for (const MemoryOption& option : report::memory_options(newest_)) {
      const bool is_by_cpu = option.cpus && seen_.newest_hosts_ > 1;
      const Memory& sizes = is_by_cpu ? seen_.by_cpu_ : seen_.by_host_;
      const Bytes on_host = std::max(option.total, seen_.by_host_.newest);
      const Bytes now = is_by_cpu ? for_each_cpu(newest_, option.total) : on_host;
      const size_t parts = is_by_cpu ? 1 : option.cpus.value_or(1);
      const bool raises = sizes.must_rise() && now < sizes.enough();
      const bool lowers = !sizes.must_rise() && can_lower(option) &&
                          static_cast<double>(divided(sizes.lowest(), parts).count) * parts <=
                              kWorthReducing * now.count;
      const auto wanted = [&](const Memory& of) { return raises ? of.enough() : of.lowest(); };
      if (new_cpus && option.cpus) {
        ask(option, divided(raises || lowers ? wanted(seen_.by_host_) : on_host, *new_cpus));
      } else if (raises || lowers) {
        ask(option, divided(wanted(sizes), parts));
      }
      if (raises) {
        reason = concat(counted(sizes.stopped.count, noun_), " ran out of ", sizes.stopped.limit,
                        is_by_cpu ? concat(" for each ", report::cpu_word(newest_)) : "");
      } else if (lowers) {
        reason = concat("asked for ", seen_.by_host_.newest, ", and the largest ", noun_,
                        seen_.need_is_measured_ ? " needed " : " needed at most ", seen_.needed_);
      }
    }
    if (!reason.empty()) because(reason);
  }

  [[nodiscard]] bool can_lower(const MemoryOption& option) const {
    return may_lower_ && !limits_address_space(option) &&
           !(option.cpus && seen_.has_smaller_steps_);
  }

  static Bytes divided(Bytes size, size_t parts) {
    return round_up(static_cast<double>(size.count) /
                    static_cast<double>(std::max<size_t>(parts, 1)));
  }

  void ask(const MemoryOption& option, Bytes each) {
    parts_.push_back(report::with_size(newest_, option, each));
    if (!option.name.empty()) return;
    parts_.back() += seen_.newest_hosts_ > 1 ? " of memory on each host" : " of memory";
  }

  void time() {
    const auto& [stopped, limit] = seen_.out_of_time_;
    const auto& had = newest_.requested.time_limit;
    // Grid Engine does not tell the limit, but a run that took far longer shows that it has risen.
    const bool has_risen = had ? *had > limit + std::chrono::minutes(1)
                               : newest_.wall_time > limit + std::chrono::minutes(5) + limit / 10;
    if (stopped > 0 && !has_risen) {
      parts_.push_back(report::time_option(newest_, round_up(std::max(2 * limit, seen_.longest_))));
      return because(counted(stopped, noun_), " ran out of time after ", format_duration(limit));
    }
    if (!may_lower_ || !had || seen_.longest_ < kShortRun) return;
    const Duration enough = std::max(round_up(2 * seen_.longest_), seen_.kept_time_);
    if (enough > *had / 2) return;
    parts_.push_back(report::time_option(newest_, enough));
    because("asked for ", format_duration(*had), ", and the longest ", noun_, " took ",
            format_duration(seen_.longest_));
  }

  const SeriesAdviser& seen_;
  const Report& newest_;
  std::string_view noun_;
  bool may_lower_;
  std::vector<std::string> parts_;
  SeriesAdvice advice_;
};

SeriesAdvice SeriesAdviser::advise(std::string_view noun) const {
  return newest_ ? Draft(*this, *newest_, noun).finish() : SeriesAdvice{};
}

}  // namespace pinfold::accounting
