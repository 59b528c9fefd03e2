// An owned file descriptor, and whole reads and writes on one.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "base/units.h"

namespace pinfold {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { close(); }

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }
  // Leaves errno as it was.
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd reader;
  Fd writer;
};
Result<Pipe> make_pipe();

// Nothing that we read whole comes near this.
inline constexpr size_t kMaxFileSize = 64 << 20;

// In these, `name` is for messages. read_all() goes on from the descriptor's position, and
// reread() starts over, which makes a kernel file give fresh figures. Past `limit`: EFBIG.
Result<std::string> read_all(int fd, std::string_view name, size_t limit = kMaxFileSize);
Result<std::string> reread(int fd, std::string_view name);
Status write_all(int fd, std::string_view data, std::string_view name);
Result<std::string> read_file(const std::string& path, size_t limit = kMaxFileSize);

// Waits for one of poll's `events`. False once the uptime has reached `deadline`.
[[nodiscard]] bool await(int fd, short events, Duration deadline);

}  // namespace pinfold
