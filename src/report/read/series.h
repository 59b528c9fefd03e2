// Many jobs that do the same work: the tasks of an array, or the jobs of one name. Each run is cut
// down to a few figures as soon as all its hosts have reported.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/read/entry.h"
#include "report/read/series_advice.h"

namespace pinfold::accounting {

// One task or job, by its last run. Memory and CPUs are those of the host that used most.
struct Member {
  std::string id;  // as the scheduler shows it
  std::string host;
  JobId number;
  std::optional<unsigned> attempt;
  Timestamp started;
  Timestamp ended;
  Outcome outcome = Outcome::ok;
  Exit exit;
  bool running = false;
  bool is_local = false;    // its id is a pid, which says nothing of other runs
  bool lacks_host = false;  // a host's report is missing
  unsigned runs = 1;

  std::optional<double> wall_seconds;
  std::optional<double> time_limit_seconds;
  std::optional<double> needed_bytes;
  std::optional<double> memory_bytes;
  std::optional<double> busy_cpus;
  std::optional<double> cpus;
  std::optional<double> gpu_percent;  // the mean of its GPUs
};

struct Series {
  bool is_array = false;
  std::string number;  // of an array
  std::string user;
  std::string name;
  std::string cluster;
  std::deque<Member> members;  // in the order of their ids
  SeriesAdvice advice;

  [[nodiscard]] std::string_view noun() const { return is_array ? "task" : "job"; }
};

// The report of `entry`, without its timeline and its programs, which are slow to read.
Result<report::Report> decode_briefly(const Entry& entry);

class SeriesBuilder {
 public:
  // `array` is the array's number. Without one, jobs belong together by their name.
  explicit SeriesBuilder(std::optional<std::string> array) : array_(std::move(array)) {}

  void add(report::Report report);
  // One for each user and cluster, since numbers and names are not unique.
  [[nodiscard]] std::vector<Series> finish() &&;

 private:
  struct Draft {
    Series series;
    SeriesAdviser adviser;
  };

  void add_run(const Run& run);
  Draft& draft_for(const report::Report& leader);

  std::optional<std::string> array_;
  std::map<JobId, std::vector<report::Report>> waiting_;  // for the reports of other hosts
  std::map<std::pair<std::string, std::string>, std::deque<Draft>> drafts_;  // by name and user
};

}  // namespace pinfold::accounting
