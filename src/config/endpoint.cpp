#include "config/endpoint.h"

#include <arpa/inet.h>

#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace pinfold::config {
namespace {

template <typename Address>
Endpoint endpoint_at(const Address& address) {
  Endpoint endpoint{.size = sizeof address};
  std::memcpy(&endpoint.address, &address, sizeof address);
  return endpoint;
}

}  // namespace

Result<Endpoint> parse_endpoint(std::string_view text) {
  const Error refusal{concat(quote(text), " is not an address with a port"),
                      R"(write numbers, such as "127.0.0.1:9753" or "[::]:9753")", EINVAL};
  const size_t colon = text.rfind(':');
  if (colon == text.npos || text.find('\0') != text.npos) return refusal;
  const uint16_t port = parse_integer<uint16_t>(text.substr(colon + 1)).value_or(0);
  if (port == 0) return refusal;

  const std::string host(text.substr(0, colon));
  if (host.starts_with('[') && host.ends_with(']')) {
    sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    const std::string inner = host.substr(1, host.size() - 2);
    if (inet_pton(AF_INET6, inner.c_str(), &address.sin6_addr) != 1) return refusal;
    return endpoint_at(address);
  }
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, host.c_str(), &address.sin_addr) != 1) return refusal;
  return endpoint_at(address);
}

}  // namespace pinfold::config
