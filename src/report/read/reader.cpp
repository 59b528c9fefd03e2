#include "report/read/reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/text.h"
#include "report/read/files.h"

namespace pinfold::accounting {
namespace {

constexpr uint64_t kLinesBetweenProgress = 4096;
constexpr int kMostListings = 3;

std::pair<time_t, long> last_change(const Directory& directory) {
  struct stat status {};
  fstat(directory.fd(), &status);
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

Error not_a_report_file(const std::string& name) {
  return {name + " is not a report file",
          "Pinfold reads JSON lines in UTF-8, plain or gzipped, so unpack the file, or convert it "
          "with iconv or with \"jq -c 'arrays[] // .'\"",
          EILSEQ};
}

}  // namespace

Status Reader::read(const std::string& path) {
  struct stat status {};
  if (path != "-" && stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    const uint64_t before = counts_.files + counts_.failed_files;
    TRY(with_index("tree", path, [&] { return read_tree(Directory::open(path)); }));
    if (counts_.files + counts_.failed_files == before)
      listener_.warn(printable(path, 4096) + " holds no file with a name like *.jsonl");
    return {};
  }
  if (S_ISREG(status.st_mode))
    return with_index("file", path, [&] { return read_named_file(path); });
  LineSelection all;
  TRY(read_lines(Lines::open(path), all));
  return {};
}

Status Reader::read_spool(const std::string& spool_dir) {
  const auto spool = Directory::open(spool_dir);
  if (spool) return with_index("spool", spool_dir, [&] { return read_files(*spool, spool_files); });
  return spool.error().code == ENOENT ? Status() : give_up(spool.error());
}

Status Reader::read_text(std::string_view text, const std::string& name) {
  uint64_t number = 0;
  LineSelection all;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (!line.empty()) TRY(read_line({line, number}, name, all));
  }
  flush_warnings();
  listener_.progress(counts_);
  return {};
}

Status Reader::with_index(std::string_view kind, const std::string& path,
                          const std::function<Status()>& read_source) {
  const RowFilter rows(filter_);
  char real_path[PATH_MAX];
  if (state_dir_.empty() || !rows.is_selective() || realpath(path.c_str(), real_path) == nullptr)
    return read_source();
  index_.emplace(state_dir_, concat(kind, ' ', static_cast<const char*>(real_path)), rows);
  Status outcome = read_source();
  index_->close(static_cast<bool>(outcome));
  index_.reset();
  return outcome;
}

Status Reader::read_named_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  struct stat status {};
  if (file && fstat(file.get(), &status) == 0) return read_file(file, status, path);
  const int code = errno;
  return give_up(os_error(code, "read", printable(path)));
}

Status Reader::read_tree(const Result<Directory>& directory) {
  if (!directory) return give_up(directory.error());
  TRY(read_files(*directory, report_files));
  auto children = directory->list_directories();
  if (!children) return give_up(children.error());
  std::ranges::sort(*children);
  for (const std::string& name : *children) {
    if (!name.starts_with('.') && name != "lost+found") TRY(read_tree(directory->child(name)));
  }
  return {};
}

// Rotation can move a file to a name that has been read already. So a directory that has changed
// is listed again, for the files that were missed.
Status Reader::read_files(const Directory& directory, List list) {
  Fingerprints done;
  for (int listing = 0; listing < kMostListings; ++listing) {
    const auto before = last_change(directory);
    const auto names = list(directory);
    if (!names) return give_up(names.error());
    for (const std::string& name : *names) {
      if (leave_out(directory, name, done)) continue;
      // Without O_NONBLOCK, a FIFO that someone left here would hold us for ever.
      const Fd file(
          openat(directory.fd(), name.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
      struct stat status {};
      if (!file || fstat(file.get(), &status) != 0) {
        const int code = errno;
        if (code != ENOENT && listing == 0)
          TRY(give_up(os_error(code, "read", printable(directory.path_of(name), 4096))));
      } else if (S_ISREG(status.st_mode) && done.insert({status.st_ino, status.st_size})) {
        TRY(read_file(file, status, directory.path_of(name)));
      }
    }
    if (last_change(directory) == before) break;
  }
  return {};
}

// On NFS, a listing brings the status of its files with it, while each open() asks the server.
bool Reader::leave_out(const Directory& directory, const std::string& name, Fingerprints& done) {
  struct stat status {};
  if (!index_ || fstatat(directory.fd(), name.c_str(), &status, 0) != 0) return false;
  const std::optional<uint64_t> reports = index_->rules_out(status);
  if (reports && done.insert({status.st_ino, status.st_size})) {
    ++counts_.files;
    counts_.reports += *reports;
    listener_.progress(counts_);
  }
  return reports.has_value();
}

Status Reader::read_file(const Fd& file, const struct stat& status, const std::string& path) {
  LineSelection selection =
      index_ ? index_->select(file.get(), status, base_name(path)) : LineSelection();
  const bool read_all = TRY(read_lines(Lines::open(file, path), selection));
  if (index_ && read_all) index_->learn(file.get(), std::move(selection));
  return {};
}

Result<bool> Reader::read_lines(Result<Lines> lines, LineSelection& selection) {
  const auto fail = [this](const Error& error) -> Result<bool> {
    TRY(give_up(error));
    return false;
  };
  if (!lines) return fail(lines.error());
  ++counts_.files;
  skipped_ = {};
  const uint64_t reports_before = counts_.reports;
  auto line = selection.next(*lines);
  for (; line && *line; line = selection.next(*lines))
    TRY(read_line(**line, lines->name(), selection));
  counts_.reports += selection.reports_left_out();
  const bool only_skipped = skipped_.count > 0 && counts_.reports == reports_before;
  // The lines of a binary file mean nothing to its reader.
  if (only_skipped && skipped_.binary) return fail(not_a_report_file(lines->name()));
  flush_warnings();
  if (skipped_.count > kMostWarningsPerFile) {
    listener_.warn(concat(lines->name(), ": skipped ",
                          counted(skipped_.count - kMostWarningsPerFile, "more line")));
  }
  if (only_skipped) listener_.warn(not_a_report_file(lines->name()).text());
  listener_.progress(counts_);
  return line ? Result<bool>(true) : fail(line.error());
}

Status Reader::read_line(const Line& line, const std::string& name, LineSelection& selection) {
  if (line.number % kLinesBetweenProgress == 0) listener_.progress(counts_);
  const Result<Entry> entry =
      line.too_long ? Error{concat("it is longer than ", kLongestLine)} : parser_.parse(line.text);
  selection.note(line, entry);
  if (!entry) {
    ++counts_.skipped_lines;
    skipped_.binary = skipped_.binary || is_binary(line.text);
    if (++skipped_.count <= kMostWarningsPerFile) {
      skipped_.warnings.push_back(
          concat(name, ':', line.number, ": skipped: ", entry.error().text()));
    }
    return {};
  }
  flush_warnings();
  ++counts_.reports;
  if (!filter_.admits(*entry)) return {};
  // Among millions of random run ids two can be equal, but not for the same job and host.
  const std::hash<std::string_view> hash;
  constexpr size_t kOdd = 0x9e3779b97f4a7c15;
  const size_t place = (hash(entry->host) * kOdd + entry->id.job) * kOdd + entry->id.task;
  if (!seen_.insert({hash(entry->run_id), place})) return {};
  ++counts_.wanted;
  return listener_.take(*entry);
}

void Reader::flush_warnings() {
  for (const std::string& warning : skipped_.warnings) listener_.warn(warning);
  skipped_.warnings.clear();
}

Status Reader::give_up(const Error& error) {
  ++counts_.failed_files;
  listener_.warn(error.text());
  return {};
}

}  // namespace pinfold::accounting
