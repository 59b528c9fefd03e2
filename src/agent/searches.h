// Searches for reports that outlast one request. Each runs in a thread, which waits while its page
// is full. So the next page goes on where the last one ended, and a search that takes longer than a
// request may is not lost. A search that nobody comes back for ends.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::agent {

struct SearchLimits {
  Bytes page = mib(4);  // a response is held in memory until its client has taken it
  Duration patience = std::chrono::seconds(20);  // of a request
  Duration keep = std::chrono::seconds(60);      // for the next request
  long most_of_one_user = 4;
  long most = 32;
};

class Searches {
 public:
  struct Page {
    std::string lines;
    std::optional<uint64_t> next;  // what to skip for the next page
    uint64_t unreadable_files = 0;
  };
  // Fails once the search is to end.
  using Found = std::function<Status(std::string_view line, uint64_t unreadable_files)>;
  // Returns the number of unreadable files.
  using Work = std::function<uint64_t(const Found&)>;

  explicit Searches(SearchLimits limits = {}) : limits_(limits) {}
  Searches(const Searches&) = delete;
  Searches& operator=(const Searches&) = delete;
  ~Searches();

  // The lines that `work` finds, after the first `skip`. It is not called if this user's search for
  // the same `question` waits at that place. Nothing, if there is no line yet: ask again.
  std::optional<Page> page(uid_t user, const std::string& question, uint64_t skip, Work work);

 private:
  struct Search {
    uid_t user = 0;
    std::string question;
    uint64_t skip = 0;  // the lines before `page`
    uint64_t found = 0;
    Page page;
    bool is_asked_for = true;  // a request waits for it
    bool is_full = false;      // and a further line waits
    bool is_complete = false;
    bool is_given_up = false;
    bool has_ended = false;
    std::thread thread;
  };
  using Lock = std::unique_lock<std::mutex>;

  bool make_room(uid_t user);
  Search* start(uid_t user, const std::string& question, uint64_t skip, Work work);
  void run(Search& search, const Work& work);
  Status add(Search& search, std::string_view line, uint64_t unreadable_files);
  void await_request(Lock& lock, Search& search);

  SearchLimits limits_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Search> searches_;  // oldest first
};

}  // namespace pinfold::agent
