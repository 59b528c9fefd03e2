#include "delivery/outbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "base/log.h"
#include "base/seal.h"
#include "base/text.h"

namespace pinfold::delivery {
namespace {

constexpr const char* kTop = "delivery";
constexpr const char* kWaiting = "waiting";
constexpr const char* kRefused = "refused";
constexpr const char* kTrouble = "trouble";
constexpr Format kReportFormat{"undelivered", 1};
constexpr Format kTroubleFormat{"trouble", 1};
constexpr std::chrono::hours kRestOfRefused{1};

std::string path_in(const std::string& spool_dir, const char* name) {
  return concat(spool_dir, '/', kTop, '/', name);
}

Result<uint64_t> count(const std::string& path) {
  auto directory = Directory::open(path);
  if (directory) return TRY(ReportQueue(std::move(*directory)).names()).size();
  return directory.error().code == ENOENT ? Result<uint64_t>(0) : directory.error();
}

// A report can come from a file that an admin names, so its members are not trusted with a path.
std::string name_of(const report::Report& report) {
  std::string name = printable(concat(report.ended, '_', report.id, '_', report.run_id), 128);
  std::ranges::replace(name, '/', '_');
  if (name.starts_with('.')) name.front() = '_';
  return name;
}

}  // namespace

Result<Backlog> count_backlog(const std::string& spool_dir) {
  const uint64_t waiting = TRY(count(path_in(spool_dir, kWaiting)));
  return Backlog{waiting, TRY(count(path_in(spool_dir, kRefused)))};
}

std::optional<std::string> last_trouble(const std::string& spool_dir) {
  const std::string text = read_file(path_in(spool_dir, kTrouble)).value_or("");
  const auto payload = unseal(kTroubleFormat, text);
  return payload ? std::optional(std::string(*payload)) : std::nullopt;
}

Status ReportQueue::put(const report::Report& report, std::string_view line) const {
  const std::string name = name_of(report);
  // A draft that a crash leaves is taken up by the Finish that recovery repeats.
  const std::string draft = '.' + name;
  const std::string path = directory_.path_of(name);
  const Fd file = TRY(directory_.open_file(draft, O_WRONLY | O_CREAT | O_TRUNC));
  TRY(write_all(file.get(), seal(kReportFormat, line), path));
  const int queue = directory_.fd();
  if (fdatasync(file.get()) != 0 || renameat(queue, draft.c_str(), queue, name.c_str()) != 0 ||
      fsync(queue) != 0) {
    return os_error("store", path);
  }
  return {};
}

Result<std::vector<std::string>> ReportQueue::names() const {
  std::vector<std::string> names = TRY(directory_.list());
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  std::ranges::sort(names);
  return names;
}

std::string ReportQueue::oldest() const {
  const std::vector<std::string> all = names().value_or({});
  return all.empty() ? "" : all.front();
}

Result<std::string> ReportQueue::read(const std::string& name) const {
  const std::string text = TRY(directory_.read(name));
  const auto line = unseal(kReportFormat, text);
  if (!line) return line.error().during(directory_.path_of(name));
  return std::string(*line);
}

Status ReportQueue::move(const std::string& name, const ReportQueue& to) const {
  const std::string path = directory_.path_of(name);
  if (renameat(directory_.fd(), name.c_str(), to.directory_.fd(), name.c_str()) == 0) return {};
  return os_error("move", path);
}

Result<Outbox> Outbox::open(const std::string& spool_dir) {
  // Reports hold command lines, which are not for other users to read.
  Directory top = TRY(TRY(Directory::ensure_for_owner(spool_dir, 0755)).ensure_child(kTop, 0700));
  ReportQueue waiting(TRY(top.ensure_child(kWaiting, 0700)));
  ReportQueue refused(TRY(top.ensure_child(kRefused, 0700)));
  return Outbox{std::move(top), std::move(waiting), std::move(refused)};
}

Result<Outbox> Outbox::open_existing(const std::string& spool_dir) {
  Directory top = TRY(TRY(Directory::open(spool_dir)).child(kTop));
  ReportQueue waiting(TRY(top.child(kWaiting)));
  ReportQueue refused(TRY(top.child(kRefused)));
  return Outbox{std::move(top), std::move(waiting), std::move(refused)};
}

bool Outbox::refused_are_due() const {
  struct stat status {};
  return fstat(refused.directory().fd(), &status) == 0 &&
         std::chrono::seconds(std::abs(std::time(nullptr) - status.st_mtime)) >= kRestOfRefused &&
         !refused.names().value_or({}).empty();
}

Status Outbox::postpone_refused() const {
  if (futimens(refused.directory().fd(), nullptr) == 0) return {};
  return os_error("touch", refused.directory().path());
}

Result<bool> Outbox::has_work() const {
  return !TRY(waiting.names()).empty() || refused_are_due();
}

void Outbox::note(const Status& attempt) const {
  if (attempt) return top.remove_file(kTrouble).ignore();
  const std::string text = concat(format_timestamp(std::chrono::system_clock::now()), ": ",
                                  printable(attempt.error().text(), 2048));
  log::warning("cannot deliver a report: " + attempt.error().text());
  log::if_failed(top.replace(kTrouble, seal(kTroubleFormat, text), 0600), "cannot note that");
}

}  // namespace pinfold::delivery
