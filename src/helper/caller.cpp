#include "helper/caller.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"
#include "helper/process.h"

namespace pinfold::helper {
namespace {

bool is_socket(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

}  // namespace

Caller::Caller()
    : fd_(is_socket(kSocketFd)      ? kSocketFd
          : is_socket(STDIN_FILENO) ? STDIN_FILENO
                                    : STDOUT_FILENO) {
  std::signal(SIGPIPE, SIG_IGN);
}

bool Caller::has_own_socket() const {
  return fd_ == kSocketFd;
}

Status Caller::send(const Field& field) const {
  const bool is_bare = !has_own_socket() && field.name == kValue;
  return write_all(fd_, is_bare ? field.value + '\n' : encode({field}), "the reply");
}

Status Caller::answer(const Result<Reply>& reply) const {
  if (!reply) {
    if (has_own_socket()) send(to_field(reply.error())).ignore();
    return reply.error();
  }
  for (const Field& field : *reply) TRY(send(field));
  return has_own_socket() ? send({kDone}) : Status();
}

bool Caller::has_gone_by(Duration deadline) const {
  return await(fd_, POLLIN, deadline);
}

Status Caller::fork_away() {
  const pid_t child = fork();
  if (child < 0) return os_error("fork");
  if (child > 0) _exit(0);
  return {};
}

void Caller::hang_up(const Reply& reply) const {
  answer(reply).ignore();
  const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO, fd_}) dup2(nothing.get(), fd);
}

}  // namespace pinfold::helper
