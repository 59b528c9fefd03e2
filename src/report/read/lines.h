// The lines of a file of reports, gzipped or not, without their ends or a byte order mark.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"
#include "base/units.h"

struct gzFile_s;

namespace pinfold::accounting {

// A job with hundreds of processes on each of eight GPUs writes about one MiB.
inline constexpr Bytes kLongestLine = mib(8);

struct Line {
  std::string_view text;  // trimmed, and valid until the next is read
  uint64_t number = 0;
  bool too_long = false;  // then `text` is empty
  bool whole = true;      // false for a last line without an end, which may be being written
  uint64_t offset = 0;    // of `text` in the file, after decompression
  uint64_t start = 0;     // the same, of the line before it was trimmed
};

class Lines {
 public:
  // "-" is standard input.
  static Result<Lines> open(const std::string& path);
  static Result<Lines> open(const Fd& file, std::string_view name);

  // The next line that is not blank; nothing at the end. A truncated file gives all that
  // it holds before the error.
  Result<std::optional<Line>> next();

  // How many bytes, after decompression, the lines so far took.
  [[nodiscard]] uint64_t offset() const { return filled_ - (buffer_.size() - begin_); }
  // Goes on from an earlier offset(). Line numbers then count from there.
  Status seek(uint64_t offset);
  // Goes on with the line that had this `start` and `number`.
  Status go_to(uint64_t start, uint64_t number);
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };

  // False at the end.
  Result<bool> fill();
  Status drop_rest_of_line();

  std::unique_ptr<gzFile_s, Close> file_;
  std::string name_;
  std::string buffer_;
  size_t begin_ = 0;  // of what is unread in the buffer
  uint64_t filled_ = 0;
  uint64_t number_ = 0;
  bool in_long_line_ = false;
};

}  // namespace pinfold::accounting
