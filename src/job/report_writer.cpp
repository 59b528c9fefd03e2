#include "job/report_writer.h"

#include "base/text.h"
#include "delivery/deliverer.h"
#include "job/spool_turn.h"

namespace pinfold::job {
namespace {

using helper::DiskWork;

constexpr const char* kFoundField = "found";
constexpr const char* kPositionField = "position";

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
    : config_(config), run_id_(run_id), line_(line), search_(search) {
  if (search == nullptr && !config.delivery.has_target()) {
    quick_.emplace(config, line);
  } else {
    start_work();
  }
}

void ReportWriter::start_work() {
  if (search_ != nullptr) search_->look_for(run_id_);
  work_.emplace(spool_as_named(config_), config_.disk_timeout,
                [this](const DiskWork::OnField& send) -> Status {
                  if (search_ == nullptr)
                    return store_new(config_, line_, TRY(take_turn_at_spool(config_)));
                  return store_unless_there(config_, run_id_, line_, *search_, send);
                });
}

Status ReportWriter::wait() {
  if (!result_) result_ = wait_for_writers();
  return *result_;
}

Status ReportWriter::wait_for_writers() {
  if (quick_) {
    const QuickAppend::Outcome outcome = TRY(quick_->wait());
    if (outcome == QuickAppend::Outcome::stored) return {};
    if (outcome == QuickAppend::Outcome::unknown) search_ = &own_search_;
    start_work();
  }
  return work_->wait([this](const helper::Field& field) {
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
