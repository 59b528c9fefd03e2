#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace pinfold {
namespace {

template <typename Read>
Result<std::string> read_to_end(std::string_view name, size_t limit, Read read_at) {
  std::string data;
  char buffer[4096];
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read_at(buffer, sizeof buffer, data.size()));
    if (count < 0) return os_error("read", name);
    if (count == 0) return data;
    if (data.size() + count > limit) return os_error(EFBIG, "read", name);
    data.append(buffer, count);
  }
}

}  // namespace

void Fd::close() {
  if (fd_ < 0) return;
  const int saved = errno;
  ::close(std::exchange(fd_, -1));
  errno = saved;
}

Result<Pipe> make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return os_error("make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<std::string> read_all(int fd, std::string_view name, size_t limit) {
  return read_to_end(name, limit,
                     [fd](char* to, size_t size, off_t) { return read(fd, to, size); });
}

Result<std::string> reread(int fd, std::string_view name) {
  return read_to_end(name, kMaxFileSize,
                     [fd](char* to, size_t size, off_t at) { return pread(fd, to, size, at); });
}

Status write_all(int fd, std::string_view data, std::string_view name) {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, data.data(), data.size()));
    if (count < 0) return os_error("write", name);
    data.remove_prefix(count);
  }
  return {};
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return os_error("open", path);
  return read_all(file.get(), path, limit);
}

bool await(int fd, short events, Duration deadline) {
  while (true) {
    const timespec timeout = time_until(deadline);
    pollfd watched{fd, events, 0};
    const int ready = ppoll(&watched, 1, &timeout, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace pinfold
