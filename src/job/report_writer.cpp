#include "job/report_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/directory.h"
#include "base/text.h"
#include "delivery/deliverer.h"

namespace pinfold::job {
namespace {

using helper::DiskWork;

constexpr const char* kFoundField = "found";
constexpr const char* kPositionField = "position";

std::string spool_as_named(const Config& config) {
  return "spool_dir " + config.spool_dir;
}

// The turn lasts while the result is open. A lock's length is the second of uptime at which it was
// asked for, so others can tell a writer that is stuck, and no disk is written to say so.
Result<Fd> take_turn_at_spool(const Config& config) {
  const auto state = Directory::ensure_for_owner(config.state_dir, 0755);
  if (!state) return Fd();
  auto file = state->open_file("spool-lock", O_RDWR);
  if (!file) file = state->open_file("spool-lock", O_RDWR | O_CREAT);
  // A state_dir that is full or read-only must not keep reports from the spool.
  if (!file) return Fd();

  const auto now = std::chrono::ceil<std::chrono::seconds>(uptime());
  struct flock ours = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = now.count()};
  if (fcntl(file->get(), F_OFD_SETLK, &ours) == 0) return file;
  struct flock theirs = ours;
  if (fcntl(file->get(), F_OFD_GETLK, &theirs) == 0 && theirs.l_type != F_UNLCK) {
    const Duration held = now - std::chrono::seconds(theirs.l_len);
    if (held > config.disk_timeout) return helper::no_answer_from(spool_as_named(config), held);
  }
  // Unlike the wait for a frozen file system, SIGKILL ends this one.
  TEMP_FAILURE_RETRY(fcntl(file->get(), F_OFD_SETLKW, &ours));
  return file;
}

Status flush_and_enqueue(const Config& config, const report::SpoolFile& spool,
                         std::string_view line) {
  TRY(spool.flush());
  return delivery::enqueue(config, line);
}

Status store_new(const Config& config, std::string_view line, Fd turn) {
  const report::SpoolFile spool = TRY(report::SpoolFile::open(config.spool_dir));
  TRY(spool.append(line));
  // Jobs that end together share their flushes.
  turn.close();
  return flush_and_enqueue(config, spool, line);
}

Status store_unless_there(const Config& config, const std::string& run_id, const std::string& line,
                          report::SpoolSearch search, const DiskWork::OnField& send) {
  // An earlier writer of this report has been killed, but may still be in its write.
  TRY(take_turn_at_spool(config));
  search.look_for(run_id);
  TRY(search.catch_up(
      config.spool_dir,
      [&](const std::string& run, std::string_view found) {
        send({kFoundField, concat(run, ' ', found)});
      },
      [&](uint64_t file, uint64_t offset) {
        send({kPositionField, concat(file, ' ', offset)});
      }));

  // It is kept to the end, or else each attempt could leave a writer stuck in a later step.
  const Fd turn = TRY(take_turn_at_spool(config));
  const report::SpoolFile spool = TRY(report::SpoolFile::open(config.spool_dir));
  const std::optional<std::string>& earlier = search.reports.at(run_id);
  if (!earlier) TRY(spool.append(line));
  return flush_and_enqueue(config, spool, earlier.value_or(line));
}

}  // namespace

ReportWriter::ReportWriter(const Config& config, const std::string& run_id, const std::string& line,
                           report::SpoolSearch* search)
    : search_(search),
      work_(spool_as_named(config), config.disk_timeout,
            [&config, &run_id, &line, search](const DiskWork::OnField& send) -> Status {
              if (search != nullptr) return store_unless_there(config, run_id, line, *search, send);
              return store_new(config, line, TRY(take_turn_at_spool(config)));
            }) {
  if (search != nullptr) search->look_for(run_id);
}

Status ReportWriter::wait() {
  return work_.wait([this](const helper::Field& field) {
    const auto [key, value] = helper::decode_line(field.value);
    if (field.name == kFoundField) search_->reports[key] = value;
    if (field.name != kPositionField) return;
    search_->read_up_to[parse_integer<uint64_t>(key).value_or(0)] =
        parse_integer<uint64_t>(value).value_or(0);
  });
}

Status store_only_copy(const Config& config, const std::string& line) {
  const auto store = [&](const DiskWork::OnField&) { return store_new(config, line, Fd()); };
  return DiskWork(spool_as_named(config), config.disk_timeout, store, DiskWork::IfLate::go_on)
      .wait();
}

}  // namespace pinfold::job
