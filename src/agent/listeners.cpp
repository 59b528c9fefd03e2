#include "agent/listeners.h"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include "base/file_lock.h"
#include "config/endpoint.h"

namespace pinfold::agent {
namespace {

template <typename Address>
Result<Fd> listen_at(const Address& address, socklen_t size, const std::string& name) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  Fd listener(socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // A restarted agent must not have to wait for the last one's connections to time out.
  const int reuse = 1;
  if (!listener ||
      setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) != 0 ||
      bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    return os_error("listen on", name);
  }
  return listener;
}

}  // namespace

Result<SocketPath> SocketPath::claim(const std::string& path) {
  if (path.size() >= sizeof(sockaddr_un::sun_path)) {
    return Error{path + " is too long for a socket", "set agent_socket to a shorter path"};
  }
  SocketPath claimed;
  claimed.directory_ = TRY(Directory::ensure(parent_path(path), 0755));
  claimed.name_ = base_name(path);
  claimed.lock_ = TRY(open_lock_file(claimed.directory_, claimed.name_ + ".lock"));
  if (flock(claimed.lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    return Error{"another agent serves " + path, "stop that one first", EBUSY};
  }
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode)) {
    return Error{path + " is not a socket", "set agent_socket to a free path"};
  }
  TRY(claimed.remove());
  return claimed;
}

Result<Fd> SocketPath::listen() const {
  const std::string path = directory_.path_of(name_);
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd listener = TRY(listen_at(address, sizeof address, path));
  if (chmod(path.c_str(), 0666) != 0) return os_error("open to all users", path);
  return listener;
}

Result<Fd> listen_on_tcp(const std::string& address) {
  const config::Endpoint endpoint = TRY(config::parse_endpoint(address));
  auto listener = listen_at(endpoint.address, endpoint.size, address);
  if (listener) return listener;
  return listener.error().with_remedy(
      "set metrics_address to an address of this host, with a free port");
}

}  // namespace pinfold::agent
