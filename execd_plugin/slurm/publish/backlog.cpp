// The payload is a list of items, each ended by a slash, since no file name has one:
//
//     file <inode> <offset> <name>
//     job <number> <selector> <since, in seconds> <0 or 1> [<file> <offset> <length>]...
//
// JSON would take ten times the memory of the backlog itself.
#include "execd_plugin/slurm/publish/backlog.h"

#include <cerrno>

#include "base/seal.h"
#include "base/text.h"

namespace pinfold::slurm {
namespace {

constexpr Format kBacklogFormat{"slurm-publish", 1};

template <typename T>
Result<T> take_number(std::string_view& item) {
  const std::string_view word = take_word(item);
  if (const auto number = parse_integer<T>(word)) return *number;
  return Error{concat(quote(word), " is not a number"), "", EBADMSG};
}

Status read_job(std::string_view item, Backlog& backlog) {
  OpenJob& job = backlog.jobs[TRY(take_number<uint32_t>(item))];
  job.selector = take_word(item);
  job.since = Timestamp(std::chrono::seconds(TRY(take_number<uint32_t>(item))));
  job.awaits_late_report = TRY(take_number<unsigned>(item)) != 0;
  while (!item.empty()) {
    ReportPlace& place = job.reports.emplace_back();
    place.file = TRY(take_number<uint32_t>(item));
    place.offset = TRY(take_number<uint64_t>(item));
    place.length = TRY(take_number<uint32_t>(item));
    if (place.file >= backlog.files.size()) return Error{"a file is not listed", "", EBADMSG};
  }
  return {};
}

}  // namespace

std::string encode_backlog(const Backlog& backlog) {
  std::vector<bool> is_needed(backlog.files.size());
  for (const auto& [number, job] : backlog.jobs) {
    for (const ReportPlace& place : job.reports) is_needed[place.file] = true;
  }
  std::string text;
  std::vector<uint32_t> saved_as;
  uint32_t saved = 0;
  for (size_t i = 0; i < backlog.files.size(); ++i) {
    const FollowedFile& file = backlog.files[i];
    saved_as.push_back(saved);
    if (file.offset == 0 && !is_needed[i]) continue;
    text += concat("file ", file.inode, ' ', file.offset, ' ', file.name, '/');
    ++saved;
  }
  for (const auto& [number, job] : backlog.jobs) {
    text += concat("job ", number, ' ', job.selector, ' ',
                   std::chrono::system_clock::to_time_t(job.since),
                   job.awaits_late_report ? " 1" : " 0");
    for (const ReportPlace& place : job.reports) {
      text += concat(' ', saved_as[place.file], ' ', place.offset, ' ', place.length);
    }
    text += '/';
  }
  return seal(kBacklogFormat, text);
}

Result<Backlog> decode_backlog(std::string_view line) {
  Backlog backlog;
  for (std::string_view item : split(TRY(unseal(kBacklogFormat, line)), '/')) {
    const std::string_view kind = take_word(item);
    if (kind == "job") TRY(read_job(item, backlog));
    if (kind != "file") continue;
    FollowedFile& file = backlog.files.emplace_back();
    file.inode = TRY(take_number<uint64_t>(item));
    file.offset = TRY(take_number<uint64_t>(item));
    file.name = item;
  }
  return backlog;
}

}  // namespace pinfold::slurm
