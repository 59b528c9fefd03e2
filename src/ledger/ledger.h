// The sum of the live jobs' grants, held under the host's one lock.
//
// The journals are the truth, and the ledger file only saves reading them. A change first marks
// that file as invalid, then makes or removes a journal, and commit() writes the file anew. So
// after a crash at any point, as after damage or a reboot, the next holder finds it invalid and
// rebuilds it.
#pragma once

#include <map>
#include <string>

#include "base/fd.h"
#include "base/file_lock.h"
#include "base/result.h"
#include "cgroup/cpuset.h"
#include "ledger/journal.h"
#include "ledger/store.h"
#include "resource/bookings.h"

namespace pinfold::ledger {

// By pool_key(), what the floating jobs were last bound to. It is empty where that is not known.
using PoolBindings = std::map<std::string, cgroup::Binding>;

struct Sums {
  std::string boot_id;
  Bookings bookings;
  PoolBindings pool_bindings;
};

[[nodiscard]] std::string pool_key(JobClass job_class, const std::string& pool);

class Ledger {
 public:
  // Waits for the lock, which lasts as long as the result. Changes nothing.
  static Result<Ledger> lock(const Store& store);

  // Whether the sums can be trusted. If not, rebuild() comes before all that follows.
  [[nodiscard]] bool is_valid() const { return is_valid_; }
  // Reads every journal. Those of an earlier boot hold nothing, and a damaged one is an error.
  Status rebuild();

  [[nodiscard]] const Bookings& bookings() const { return sums_.bookings; }
  [[nodiscard]] PoolBindings& pool_bindings() { return sums_.pool_bindings; }

  // Makes the job's journal, locked. A `duplicate` if the id is taken.
  Result<Journal> book(Record record);
  // Frees the grant, and leaves the journal to hold a report that is not yet in the spool.
  Status unbook(Journal& journal);
  // Frees the grant and removes the journal. For both, the caller holds the job's lock.
  Status release(const Journal& journal);

  // Must come before a change to anything that the file describes. The above call it themselves.
  Status begin_change();
  // A failure only leaves the file invalid, and so is not an error.
  void commit();

 private:
  explicit Ledger(const Store& store) : store_(&store) {}
  [[nodiscard]] bool holds_grant(const Journal& journal) const;
  Status subtract(const Record& record);

  const Store* store_;
  FileLock lock_;
  Fd file_;
  Sums sums_;
  bool is_valid_ = false;
  bool changing_ = false;
};

}  // namespace pinfold::ledger
