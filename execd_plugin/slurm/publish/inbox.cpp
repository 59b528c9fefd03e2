#include "execd_plugin/slurm/publish/inbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/slurm/master/database.h"
#include "execd_plugin/slurm/note.h"
#include "report/read/lines.h"
#include "report/read/reader.h"

namespace pinfold::slurm {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostLinesAtOnce = 50000;
// Hosts write to a new file each day, so an older one seldom changes.
constexpr Duration kAgeOfOldFile = 48h;
constexpr Duration kLookAtOldFilesEvery = 1h;
constexpr uint64_t kHighestJobId = 0xffff0000;
constexpr size_t kMostProcesses = 32;  // a summary has no room for more

// "2026-01-05.jsonl"
std::string_view day_of(std::string_view name) {
  constexpr size_t kLength = 16;
  return name.substr(name.size() - std::min(name.size(), kLength));
}

// Without O_NONBLOCK, a FIFO that someone left here would hold us for ever.
Result<Fd> open_reports(const Directory& directory, const std::string& name) {
  return directory.open_file(name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

}  // namespace

Inbox::Inbox(std::string path, Wanted wanted, Backlog& backlog)
    : path_(std::move(path)),
      wanted_(std::move(wanted)),
      backlog_(backlog),
      watches_(backlog.files.size()) {
  for (uint32_t i = 0; i < backlog.files.size(); ++i) index_of_[backlog.files[i].name] = i;
}

Result<std::vector<uint32_t>> Inbox::list_files() {
  auto directory = Directory::open(path_);
  if (!directory) return directory.error().with_remedy("make it, or mount its file system");
  directory_ = std::move(*directory);
  const bool looks_at_old_files = uptime() >= next_look_at_old_files_;
  if (looks_at_old_files) next_look_at_old_files_ = uptime() + kLookAtOldFilesEvery;

  std::vector<uint32_t> to_read;
  std::vector<bool> is_there(backlog_.files.size());
  for (std::string& name : TRY(directory_.list())) {
    if (!name.ends_with(".jsonl") || name.starts_with('.') ||
        name.find('\n') != std::string::npos) {
      continue;
    }
    const auto [entry, is_new] = index_of_.try_emplace(name, backlog_.files.size());
    if (is_new) {
      backlog_.files.push_back({std::move(name)});
      watches_.emplace_back();
    } else {
      is_there[entry->second] = true;
    }
    if (looks_at_old_files) watches_[entry->second].is_old = false;
    if (!watches_[entry->second].is_old) to_read.push_back(entry->second);
  }
  // Such a file is read from its start if it comes back.
  for (size_t i = 0; i < is_there.size(); ++i) {
    if (is_there[i]) continue;
    backlog_.files[i].offset = 0;
    watches_[i] = {};
  }
  std::ranges::sort(to_read, {}, [this](uint32_t i) { return day_of(backlog_.files[i].name); });
  return to_read;
}

void Inbox::take(const accounting::Entry& entry, const ReportPlace& place) {
  const bool is_of_cluster = entry.cluster.empty() || entry.cluster == wanted_.cluster;
  if (entry.scheduler != kScheduler || !is_of_cluster || entry.ended < wanted_.since) return;
  if (entry.id.job == 0 || entry.id.job > kHighestJobId) return;
  OpenJob& job = backlog_.jobs[entry.id.job];
  // A node that only follows has the id from the job's user.
  if (job.selector.empty() || !entry.follows) {
    job.selector = selector_of(entry.id.job, entry.follows ? "" : entry.shown_id);
  }
  job.reports.push_back(place);
  job.since = {};
  job.awaits_late_report = false;
  job.due = {};
  job.host_count = entry.host_count.value_or(0);
}

Status Inbox::read_file(uint32_t index, Reading& reading) {
  FollowedFile& file = backlog_.files[index];
  Watch& watch = watches_[index];
  // On NFS, only opening a file is sure to give its size as it is now.
  const Fd opened = TRY(open_reports(directory_, file.name));
  struct stat status {};
  if (fstat(opened.get(), &status) != 0) return os_error("read", directory_.path_of(file.name));
  if (!S_ISREG(status.st_mode)) return {};
  if (status.st_ino != file.inode || static_cast<uint64_t>(status.st_size) < file.offset) {
    file = {file.name, status.st_ino};
    watch = {};
  }
  if (watch.size != status.st_size && file.offset < static_cast<uint64_t>(status.st_size)) {
    accounting::Lines lines = TRY(accounting::Lines::open(opened, directory_.path_of(file.name)));
    TRY(lines.seek(file.offset));
    uint64_t skipped = 0;
    // A last line without an end is still being written.
    for (auto line = TRY(lines.next()); line && line->whole; line = TRY(lines.next())) {
      if (line->too_long) continue;
      file.offset = lines.offset();
      if (const auto entry = parser_.parse(line->text)) {
        take(*entry, {index, static_cast<uint32_t>(line->text.size()), line->offset});
      } else if (++skipped <= accounting::kMostWarningsPerFile) {
        log::warning(concat(lines.name(), ": skipped the line at byte ", line->offset, ": ",
                            entry.error().text()));
      }
      if (++reading.lines < kMostLinesAtOnce) continue;
      reading.is_caught_up = false;
      return {};
    }
  }
  watch.size = status.st_size;
  watch.is_old =
      std::chrono::system_clock::now() - std::chrono::system_clock::from_time_t(status.st_mtime) >
      kAgeOfOldFile;
  return {};
}

Result<Inbox::Reading> Inbox::read() {
  Reading reading;
  for (const uint32_t index : TRY(list_files())) {
    const Status read = read_file(index, reading);
    if (!read) ++reading.unreadable_files;
    log::if_failed(read, "its reports wait");
    if (!reading.is_caught_up) break;
  }
  return reading;
}

Result<std::optional<report::Report>> Inbox::load(uint32_t job, const ReportPlace& place) const {
  const std::string& name = backlog_.files[place.file].name;
  const Result<Fd> file = open_reports(directory_, name);
  if (!file && file.error().code == ENOENT) {
    log::if_failed(file, concat("a report of job ", job, " is left out"));
    return std::nullopt;
  }
  if (!file) return file.error();
  std::string line(place.length, '\0');
  if (pread(file->get(), line.data(), line.size(), static_cast<off_t>(place.offset)) < 0) {
    return os_error("read", directory_.path_of(name));
  }
  auto report = report::decode(line);
  log::if_failed(report, concat(printable(name), ": skipped a report of job ", job));
  if (!report || report->id.job != job) return std::nullopt;
  for (device::Usage& device : report->devices) {
    device.processes.resize(std::min(device.processes.size(), kMostProcesses));
    device.processes.shrink_to_fit();
    for (device::ProcessUsage& process : device.processes) std::string().swap(process.command);
  }
  return std::move(*report);
}

}  // namespace pinfold::slurm
