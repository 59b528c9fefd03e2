#include "execd_plugin/pam/tools/connection.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/directory.h"
#include "base/text.h"

namespace pinfold::pam {
namespace {

using Address = std::array<uint32_t, 4>;  // IPv6, with IPv4 mapped into it

std::optional<Address> address_of(const std::string& text) {
  Address address{0, 0, htonl(0xffff), 0};
  const bool is_known = inet_pton(AF_INET, text.c_str(), &address[3]) == 1 ||
                        inet_pton(AF_INET6, text.substr(0, text.find('%')).c_str(), &address) == 1;
  return is_known ? std::optional(address) : std::nullopt;
}

// The kernel prints each 32-bit word of an address as a number, and then the port: "0100007F:0016".
std::pair<Address, std::optional<uint16_t>> endpoint_of(std::string_view text) {
  constexpr size_t kDigits = 8;
  const std::string_view digits = text.substr(0, text.find(':'));
  Address address{0, 0, htonl(0xffff), 0};
  const size_t count = std::min(digits.size() / kDigits, address.size());
  for (size_t i = 0; i < count; ++i) {
    address[address.size() - count + i] =
        parse_integer<uint32_t>(digits.substr(i * kDigits, kDigits), 16).value_or(0);
  }
  return {address, parse_integer<uint16_t>(text.substr(text.find(':') + 1), 16)};
}

}  // namespace

std::optional<Connection> Connection::parse(std::string_view text) {
  const auto cells = words(text);
  if (cells.size() != 4) return std::nullopt;
  const auto client_port = parse_integer<uint16_t>(cells[1]);
  const auto server_port = parse_integer<uint16_t>(cells[3]);
  if (!client_port || !server_port) return std::nullopt;
  return Connection{std::string(cells[0]), *client_port, *server_port};
}

std::string Connection::client_name() const {
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST};
  addrinfo* found = nullptr;
  if (getaddrinfo(client.c_str(), nullptr, &wanted, &found) != 0) return "";
  char name[NI_MAXHOST] = {};
  const int code =
      getnameinfo(found->ai_addr, found->ai_addrlen, name, sizeof name, nullptr, 0, NI_NAMEREQD);
  freeaddrinfo(found);
  return code == 0 ? name : "";
}

std::optional<uint64_t> Connection::socket_in(std::string_view table) const {
  constexpr size_t kInodeColumn = 9;
  const std::optional<Address> address = address_of(client);
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = words(line);
    if (cells.size() <= kInodeColumn) continue;
    const auto [own, port] = endpoint_of(cells[1]);
    if (own == address && port == client_port && endpoint_of(cells[2]).second == server_port) {
      return parse_integer<uint64_t>(cells[kInodeColumn]);
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> Connection::local_socket() const {
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    if (const auto inode = socket_in(read_file(table).value_or(""))) return inode;
  }
  return std::nullopt;
}

bool has_socket(pid_t process, uint64_t inode) {
  const auto descriptors = Directory::open(concat("/proc/", process, "/fd"));
  if (!descriptors) return false;
  const std::string wanted = concat("socket:[", inode, ']');
  return std::ranges::any_of(descriptors->list().value_or({}), [&](const std::string& name) {
    char target[64] = {};
    return readlinkat(descriptors->fd(), name.c_str(), target, sizeof target - 1) > 0 &&
           wanted == target;
  });
}

}  // namespace pinfold::pam
