#include "report/read/lines.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>

#include "base/text.h"

namespace pinfold::accounting {
namespace {

constexpr unsigned kChunk = 64 << 10;
// Input that is this long without a line end is not text, and may never end.
constexpr Bytes kLongestSkip = mib(256);

// A byte order mark can stand before any line, where files were joined.
std::string_view trim_line(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return trim(text);
}

}  // namespace

void Lines::Close::operator()(gzFile_s* file) const {
  gzclose_r(file);
}

Result<Lines> Lines::open(const std::string& path) {
  const bool input = path == "-";
  const Fd file(input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return os_error("read", printable(path));
  return open(file, input ? "standard input" : path);
}

Result<Lines> Lines::open(const Fd& file, std::string_view name) {
  Lines lines;
  lines.name_ = printable(name, 4096);
  const int copy = fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return os_error("read", lines.name_);
  lines.file_.reset(gzdopen(copy, "rb"));
  if (lines.file_) return lines;
  close(copy);
  return os_error(ENOMEM, "read", lines.name_);
}

Result<bool> Lines::fill() {
  buffer_.erase(0, std::exchange(begin_, 0));
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kChunk);
  const int count = gzread(file_.get(), &buffer_[kept], kChunk);
  buffer_.resize(kept + std::max(count, 0));
  filled_ += buffer_.size() - kept;
  if (count > 0) return true;
  int fault = Z_OK;
  gzerror(file_.get(), &fault);
  if (fault == Z_OK) return false;
  if (fault == Z_ERRNO) return os_error("read", name_);
  return Error{concat(name_, ':', number_ + 1, ": the compressed data ",
                      fault == Z_BUF_ERROR ? "is incomplete" : "is damaged"),
               "copy the file again", EBADMSG};
}

Status Lines::drop_rest_of_line() {
  const uint64_t start = offset();
  size_t end = 0;
  while ((end = buffer_.find('\n', begin_)) == std::string::npos) {
    begin_ = buffer_.size();
    if (offset() - start > kLongestSkip.count) {
      return Error{concat(name_, ':', number_, ": the line has no end within ", kLongestSkip),
                   "name a file of reports", EFBIG};
    }
    if (!TRY(fill())) return {};
  }
  begin_ = end + 1;
  return {};
}

Result<std::optional<Line>> Lines::next() {
  if (std::exchange(in_long_line_, false)) TRY(drop_rest_of_line());
  for (size_t searched = 0;;) {
    const std::string_view unread = std::string_view(buffer_).substr(begin_);
    const size_t length = std::min(unread.find('\n', searched), unread.size());
    if (length > kLongestLine.count) {
      in_long_line_ = true;
      return Line{.number = ++number_, .too_long = true, .start = offset()};
    }
    const bool whole = length < unread.size();
    if (!whole && TRY(fill())) {
      searched = length;
      continue;
    }
    const std::string_view text = trim_line(std::string_view(buffer_).substr(begin_, length));
    const uint64_t start = offset();
    const uint64_t text_start = start + (text.empty() ? 0 : text.data() - &buffer_[begin_]);
    begin_ += length + (whole ? 1 : 0);
    ++number_;
    if (!text.empty()) return Line{text, number_, false, whole, text_start, start};
    if (!whole) return std::nullopt;
    searched = 0;
  }
}

Status Lines::seek(uint64_t offset) {
  // Once zlib has looked at a plain file, it seeks in it rather than reading up to the place.
  gzdirect(file_.get());
  if (gzseek(file_.get(), static_cast<z_off_t>(offset), SEEK_SET) < 0)
    return os_error("seek in", name_);
  buffer_.clear();
  begin_ = number_ = 0;
  filled_ = offset;
  in_long_line_ = false;
  return {};
}

Status Lines::go_to(uint64_t start, uint64_t number) {
  if (start >= offset() && start <= filled_) {
    begin_ += start - offset();
    in_long_line_ = false;
  } else {
    TRY(seek(start));
  }
  number_ = number - 1;
  return {};
}

}  // namespace pinfold::accounting
