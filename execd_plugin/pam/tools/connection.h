// Where an ssh connection comes from.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinfold::pam {

struct Connection {
  std::string client;  // its address
  uint16_t client_port = 0;
  uint16_t server_port = 0;

  // From SSH_CONNECTION, which is "CLIENT PORT SERVER PORT".
  [[nodiscard]] static std::optional<Connection> parse(std::string_view text);
  // Empty if the address has no name.
  [[nodiscard]] std::string client_name() const;
  // The inode of the client's socket, in a table like /proc/net/tcp.
  [[nodiscard]] std::optional<uint64_t> socket_in(std::string_view table) const;
  // The same, if the client is on this host.
  [[nodiscard]] std::optional<uint64_t> local_socket() const;
};

[[nodiscard]] bool has_socket(pid_t process, uint64_t inode);

}  // namespace pinfold::pam
