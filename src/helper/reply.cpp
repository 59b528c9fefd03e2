#include "helper/reply.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::helper {

std::string encode(const Reply& reply) {
  std::string text;
  for (const auto& [name, value] : reply) {
    text += concat(name, value.empty() ? "" : " ", value, '\n');
  }
  return text;
}

Reply decode(std::string_view text) {
  Reply reply;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) reply.push_back(decode_line(line));
  }
  return reply;
}

Field decode_line(std::string_view line) {
  const std::string_view name = take_word(line);
  return {std::string(name), std::string(line)};
}

Field to_field(const Error& error) {
  constexpr size_t kLongest = 1024;
  return {kError,
          concat(static_cast<int>(error.kind), ' ', error.code, ' ',
                 printable(error.cause, kLongest), '\t', printable(error.remedy, kLongest))};
}

Error to_error(const Field& field) {
  std::string_view rest = field.value;
  const int kind = parse_integer<uint8_t>(take_word(rest)).value_or(0);
  const int code = parse_integer<int>(take_word(rest)).value_or(0);
  const std::vector<std::string_view> texts = split(rest, '\t');
  // A later release may know more kinds.
  const bool is_known = kind <= static_cast<int>(kLastErrorKind);
  return {std::string(texts[0]), texts.size() > 1 ? std::string(texts[1]) : "", code,
          is_known ? static_cast<ErrorKind>(kind) : ErrorKind::host_fault};
}

std::string value_of(const Reply& reply, std::string_view name) {
  const auto field = std::ranges::find(reply, name, &Field::name);
  return field == reply.end() ? "" : field->value;
}

}  // namespace pinfold::helper
