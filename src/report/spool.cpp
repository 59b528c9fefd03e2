#include "report/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/directory.h"
#include "base/file_lock.h"
#include "base/text.h"
#include "report/report.h"

namespace pinfold::report {
namespace {

constexpr size_t kChunk = 1 << 20;  // no report comes near it

Error with_spool_remedy(const Error& error) {
  return error.with_remedy("make room in spool_dir, and let it be written");
}

// A report begins with its job and its run id, so no label or command can come before that.
std::string_view run_id_in(std::string_view line) {
  constexpr std::string_view kKey = R"("run_id":")";
  const size_t key = line.find(kKey);
  if (key == std::string_view::npos) return {};
  line.remove_prefix(key + kKey.size());
  return line.substr(0, line.find('"'));
}

Status search_file(SpoolSearch& search, const std::string& path,
                   const SpoolSearch::OnFound& on_found, const SpoolSearch::OnRead& on_read) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file && errno == ENOENT) return {};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return os_error("open", path);
  uint64_t& offset = search.read_up_to[status.st_ino];
  if (offset > static_cast<uint64_t>(status.st_size)) offset = 0;
  std::string text;  // from `offset` on
  while (true) {
    const size_t kept = text.size();
    text.resize(kept + kChunk);
    const ssize_t count = pread(file.get(), &text[kept], kChunk, static_cast<off_t>(offset + kept));
    if (count < 0) return os_error("read", path);
    if (count == 0) return {};
    text.resize(kept + count);
    // The last line counts even without its newline, which the next writer will add.
    for (const std::string_view line : split(text, '\n')) {
      const auto run = search.reports.find(run_id_in(line));
      if (run == search.reports.end() || run->second || !decode(line)) continue;
      run->second = line;
      on_found(run->first, line);
    }
    const size_t whole = text.rfind('\n') + 1;
    const size_t done = text.size() - whole > kChunk ? text.size() : whole;
    text.erase(0, done);
    offset += done;
    on_read(status.st_ino, offset);
  }
}

}  // namespace

Result<SpoolFile> SpoolFile::open(const std::string& spool_dir) {
  auto directory = Directory::ensure_for_owner(spool_dir, 0755);
  if (!directory) return with_spool_remedy(directory.error());
  // Reports hold command lines, which are not for other users to read.
  auto file = directory->open_file(kSpoolFile, O_RDWR | O_APPEND | O_CREAT, 0600);
  if (!file) return with_spool_remedy(file.error());
  SpoolFile spool;
  spool.directory_ = std::move(*directory);
  spool.file_ = std::move(*file);
  return spool;
}

Status SpoolFile::append(std::string_view line) const {
  TRY(lock_file(file_.get(), directory_.path_of(kSpoolFile)));
  const Status appended = append_line(directory_, kSpoolFile, file_.get(), line);
  unlock_file(file_.get());
  return appended ? appended : with_spool_remedy(appended.error());
}

Status SpoolFile::flush() const {
  if (fdatasync(file_.get()) == 0) return {};
  return with_spool_remedy(os_error("flush", kSpoolFile).during(directory_.path()));
}

void SpoolSearch::look_for(const std::string& run_id) {
  if (reports.try_emplace(run_id).second) read_up_to.clear();
}

Status SpoolSearch::catch_up(const std::string& spool_dir, const OnFound& on_found,
                             const OnRead& on_read) {
  // In this order, a rotation between the two hides nothing.
  const std::string path = concat(spool_dir, '/', kSpoolFile);
  TRY(search_file(*this, path, on_found, on_read));
  return search_file(*this, path + ".1", on_found, on_read);
}

Status append_line(const Directory& directory, const std::string& name, int file,
                   std::string_view line) {
  const std::string path = directory.path_of(name);
  struct stat status {};
  if (fstat(file, &status) != 0) return os_error("read", path);
  // A crash can leave a torn line, which must not swallow this one.
  char last = '\n';
  if (status.st_size > 0 && pread(file, &last, 1, status.st_size - 1) < 0)
    return os_error("read", path);
  Status written = write_all(file, concat(last == '\n' ? "" : "\n", line, '\n'), path);
  if (!written && ftruncate(file, status.st_size) != 0)
    return written.error().during("leaving a torn line");
  // A new file is durable only once its directory is.
  if (written && status.st_size == 0) fsync(directory.fd());
  return written;
}

}  // namespace pinfold::report
