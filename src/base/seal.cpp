#include "base/seal.h"

#include <cerrno>

#include "base/text.h"

namespace pinfold {
namespace {

std::string checksum(std::string_view payload) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : payload) hash = (hash ^ byte) * 0x100000001b3;
  char digits[16];
  return {digits, std::to_chars(digits, digits + sizeof digits, hash, 16).ptr};
}

}  // namespace

std::string seal(Format format, std::string_view payload) {
  return concat(format.kind, ' ', format.version, ' ', checksum(payload), ' ', payload, '\n');
}

Result<std::string_view> unseal(Format format, std::string_view text) {
  const size_t end = text.find('\n');
  std::string_view line = text.substr(0, end);
  const std::string_view kind = take_word(line);
  const auto version = parse_integer<unsigned>(take_word(line));
  const std::string_view sum = take_word(line);
  if (end == std::string_view::npos || kind != format.kind || !version || sum != checksum(line)) {
    return Error{.cause = "it is cut short or damaged", .code = EBADMSG};
  }
  if (*version > format.version) {
    return Error{concat("it has format version ", *version, ", and this release reads up to ",
                        format.version),
                 "use the release of Pinfold that wrote it", ENOTSUP};
  }
  return line;
}

}  // namespace pinfold
