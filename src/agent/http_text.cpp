// What server.h declares beside the server, and which needs no Boost.
#include "agent/server.h"
#include "base/json.h"
#include "base/text.h"

namespace pinfold::agent {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = text.size() > 2 && text.front() == '%'
                          ? parse_integer<uint8_t>(text.substr(1, 2), 16)
                          : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

Response refusal(unsigned status, const std::string& message) {
  return {status, dump({{"error", message}}) + '\n'};
}

}  // namespace pinfold::agent
