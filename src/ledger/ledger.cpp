#include "ledger/ledger.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/json.h"
#include "base/log.h"
#include "base/seal.h"
#include "ledger/floating.h"

namespace pinfold::ledger {
namespace {

constexpr Format kFormat{"ledger", 1};
constexpr const char* kFile = "ledger";

// A binding is stored as "<cpus>/<nodes>".
cgroup::Binding parse_binding(std::string_view text) {
  const auto sides = split(text, '/');
  return {CpuSet::parse(sides.front()).value_or({}), NodeSet::parse(sides.back()).value_or({})};
}

}  // namespace

void from_json(const Json& json, Sums& sums) {
  json.at("boot_id").get_to(sums.boot_id);
  json.at("bookings").get_to(sums.bookings);
  std::map<std::string, std::string> texts;
  read_member(json, "reaches", texts);
  for (const auto& [pool, text] : texts) sums.pool_bindings[pool] = parse_binding(text);
}

std::string pool_key(JobClass job_class, const std::string& pool) {
  return concat(job_class, '/', pool);
}

Result<Ledger> Ledger::lock(const Store& store) {
  Ledger ledger(store);
  // The directory is the lock, since no damage or repair replaces it.
  Fd directory = TRY(store.jobs.open_file(".", O_RDONLY | O_DIRECTORY));
  ledger.lock_ = TRY(FileLock::take(std::move(directory), store.jobs.path(), store.lock_wait));
  ledger.file_ = store.top.open_file(kFile, O_RDWR).value_or({});
  if (!ledger.file_) return ledger;

  const std::string text = read_all(ledger.file_.get(), kFile).value_or("");
  // Even a later release's ledger is only sums: the journals say whether we can go on.
  const auto payload = unseal(kFormat, text);
  auto sums = payload ? decode<Sums>(*payload) : payload.error();
  ledger.is_valid_ = sums && sums->boot_id == store.boot_id;
  if (ledger.is_valid_) ledger.sums_ = std::move(*sums);
  return ledger;
}

Status Ledger::rebuild() {
  Sums sums{store_->boot_id};
  std::map<JobId, Record> floating;
  for (const JobId& id : TRY(list_ids(store_->jobs))) {
    const Journal journal = TRY(Journal::open(*store_, id));
    if (!holds_grant(journal)) continue;
    sums.bookings.add(journal.record().grant);
    if (journal.record().grant.floats) floating.emplace(id, journal.record());
  }
  if (!floating.empty() || store_->top.has("floating")) {
    const Directory marks = TRY(store_->floating());
    for (const JobId& id : TRY(list_ids(marks))) {
      if (!floating.contains(id)) TRY(marks.remove_file(to_string(id)));
    }
    for (const auto& [id, record] : floating) TRY(mark_floating(marks, record));
  }
  sums_ = std::move(sums);
  is_valid_ = true;
  return {};
}

Result<Journal> Ledger::book(Record record) {
  if (store_->jobs.has(to_string(record.id))) {
    return make_error(
        ErrorKind::duplicate, concat("job ", record.id, " is already on this host"),
        concat("end it with 'pinfold finish --job ", record.id, "', or use another id"));
  }
  TRY(begin_change());
  if (record.grant.floats) TRY(mark_floating(TRY(store_->floating()), record));
  const JobId id = record.id;
  auto created = Journal::create(*store_, std::move(record));
  // The mark would be believed of the next job with this id.
  if (!created) store_->top.remove_file(concat("floating/", id)).ignore();
  Journal journal = TRY(std::move(created));
  const Grant& grant = journal.record().grant;
  sums_.bookings.add(grant);
  if (grant.floats) {
    sums_.pool_bindings.try_emplace(pool_key(grant.job_class, grant.pool),
                                    cgroup::Binding{grant.cpus, grant.mems});
  }
  return journal;
}

Status Ledger::unbook(Journal& journal) {
  if (!holds_grant(journal)) return {};
  TRY(begin_change());
  journal.progress().unbooked = true;
  Status saved = journal.save();
  journal.progress().unbooked = static_cast<bool>(saved);
  return saved ? subtract(journal.record()) : saved;
}

Status Ledger::release(const Journal& journal) {
  TRY(begin_change());
  TRY(store_->remove_live(journal.record().id));
  TRY(store_->jobs.remove_file(to_string(journal.record().id)));
  return holds_grant(journal) ? subtract(journal.record()) : Status();
}

Status Ledger::begin_change() {
  if (changing_) return {};
  if (!file_) {
    auto file = store_->top.open_file(kFile, O_RDWR | O_CREAT);
    if (!file) return unwritable(file.error());
    file_ = std::move(*file);
  }
  // Overwriting needs no new block, and an empty file is invalid as it is.
  if (pwrite(file_.get(), "!", 1, 0) != 1 && ftruncate(file_.get(), 0) != 0) {
    return unwritable(os_error("write", store_->top.path_of(kFile)));
  }
  changing_ = true;
  return {};
}

void Ledger::commit() {
  if (!changing_) return;
  Json json;
  json["boot_id"] = sums_.boot_id;
  json["bookings"] = sums_.bookings;
  for (const auto& [pool, binding] : sums_.pool_bindings) {
    json["reaches"][pool] = concat(binding.cpus, '/', binding.mems);
  }
  const std::string line = seal(kFormat, dump(json));
  const auto size = static_cast<ssize_t>(line.size());
  changing_ =
      pwrite(file_.get(), line.data(), size, 0) != size || ftruncate(file_.get(), size) != 0;
  if (changing_) log::warning(os_error("write", store_->top.path_of(kFile)).text());
}

bool Ledger::holds_grant(const Journal& journal) const {
  return journal.record().boot_id == store_->boot_id && !journal.progress().unbooked;
}

Status Ledger::subtract(const Record& record) {
  const Grant& grant = record.grant;
  sums_.bookings.subtract(grant);
  if (!grant.floats) return {};
  const Bookings& left = sums_.bookings;
  const auto& jobs = grant.job_class == JobClass::shared ? left.shared_jobs : left.reclaimed_jobs;
  if (!jobs.contains(grant.pool)) sums_.pool_bindings.erase(pool_key(grant.job_class, grant.pool));
  return store_->top.remove_file(concat("floating/", record.id));
}

}  // namespace pinfold::ledger
