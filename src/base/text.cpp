#include "base/text.h"

#include <algorithm>
#include <cctype>
#include <cstdio>

namespace pinfold {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// Characters that move the cursor, or that reorder or break the text around them.
bool is_control(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

// The length of the harmless UTF-8 character that `bytes` starts with, or 0.
size_t printable_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (bytes.size() < length) return 0;
  char32_t c = lead & (0x7f >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    c = c << 6 | (byte & 0x3f);
  }
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool valid = c >= kLeast[length] && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff);
  return valid && !is_control(c) ? length : 0;
}

std::string escape(unsigned char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\t') return "\\t";
  constexpr std::string_view kDigits = "0123456789abcdef";
  return concat("\\x", kDigits[byte >> 4], kDigits[byte & 15]);
}

}  // namespace

void append_text(std::string& text, std::string_view part) {
  text += part;
}

void append_number(std::string& text, int64_t number) {
  text += std::to_string(number);
}

void append_number(std::string& text, uint64_t number) {
  text += std::to_string(number);
}

std::string fixed(double value, int digits) {
  char buffer[64];
  std::snprintf(buffer, sizeof buffer, "%.*f", digits, value);
  return buffer;
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return concat("1 ", one);
  return many.empty() ? concat(count, ' ', one, 's') : concat(count, ' ', many);
}

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (size_t start = 0; (start = text.find_first_not_of(kBlanks)) != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_of(kBlanks, start), text.size());
    found.push_back(text.substr(start, end - start));
    text.remove_prefix(end);
  }
  return found;
}

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  return word;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string shell_line(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const bool is_bare = !word.empty() && std::ranges::all_of(word, is_plain);
    quoted.push_back(is_bare ? word : concat('\'', join(split(word, '\''), R"('"'"')"), '\''));
  }
  return join(quoted, " ");
}

std::optional<std::string_view> field(std::string_view text, std::string_view key) {
  for (size_t at = 0; (at = text.find(key, at)) != std::string_view::npos; ++at) {
    const size_t end = at + key.size();
    if ((at > 0 && text[at - 1] != '\n') || end == text.size()) continue;
    if (text[end] != ':' && text[end] != ' ' && text[end] != '\t') continue;
    const std::string_view rest = text.substr(end + 1);
    return trim(rest.substr(0, rest.find('\n')));
  }
  return std::nullopt;
}

std::string printable(std::string_view bytes, size_t limit) {
  constexpr std::string_view kCut = "...";
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  if (bytes.size() <= limit && std::ranges::all_of(bytes, is_plain)) return std::string(bytes);
  std::string text;
  size_t room_for_cut = 0;
  while (!bytes.empty()) {
    const size_t length = printable_length(bytes);
    text += length > 0 ? std::string(bytes.substr(0, length)) : escape(bytes[0]);
    if (text.size() > limit) return concat(text.substr(0, room_for_cut), kCut.substr(0, limit));
    if (text.size() + kCut.size() <= limit) room_for_cut = text.size();
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string quote(std::string_view bytes) {
  return concat('\'', printable(bytes, 80), '\'');
}

}  // namespace pinfold
