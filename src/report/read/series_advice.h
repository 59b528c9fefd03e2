// One request that covers all the tasks of an array, or all the jobs of one name. Each run raises
// a few maxima and is then forgotten. docs/advice.md gives the rules.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/read/evidence.h"

namespace pinfold::accounting {

struct SeriesAdvice {
  std::string request;               // "--mem=4G --time=2:00:00"; empty if nothing should change
  std::vector<std::string> reasons;  // for the parts of the request
  std::vector<std::string> notes;    // on what no request cures
};

class SeriesAdviser {
 public:
  void add_ended(const Evidence& run);
  // It gives no advice, but no advice goes below what it has used.
  void add_running(const Evidence& run);
  // `noun` is "task" or "job".
  [[nodiscard]] SeriesAdvice advise(std::string_view noun) const;

 private:
  // The runs that were stopped at a limit.
  template <typename Amount>
  struct Stopped {
    size_t count = 0;  // at the highest such limit
    Amount limit{};

    void add(Amount reached) {
      if (reached > limit) *this = {0, reached};
      if (reached == limit) ++count;
    }
  };
  struct Memory {
    Bytes newest;  // request
    Bytes used;    // with a margin
    Stopped<Bytes> stopped;
    Bytes kept;  // the request of runs that have not shown that less will do

    [[nodiscard]] bool must_rise() const { return stopped.count > 0 && stopped.limit >= newest; }
    [[nodiscard]] Bytes enough() const { return std::max(used, stopped.limit + stopped.limit); }
    [[nodiscard]] Bytes lowest() const { return std::max(enough(), kept); }
  };
  class Draft;

  void cover_use(const Evidence& run);
  void keep_time(const Evidence& run);
  void count_troubles(const Evidence& run);

  // Advice changes the request of the run that started last.
  std::optional<report::Report> newest_;
  size_t newest_hosts_ = 1;

  size_t ended_ = 0;  // without those that were lost or cancelled
  size_t succeeded_ = 0;

  Bytes needed_;
  bool need_is_measured_ = true;
  Memory by_host_;
  Memory by_cpu_;  // for tasks on several hosts, which can differ in their CPUs
  bool has_smaller_steps_ = false;

  std::optional<double> busy_;
  size_t enough_cpus_ = 0;

  Duration longest_{};
  Stopped<Duration> out_of_time_;
  Duration kept_time_{};

  std::array<size_t, 8> troubles_{};  // how many runs had each
};

}  // namespace pinfold::accounting
