// Building, splitting and escaping text, without iostreams, whose start-up a launch cannot afford.
#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinfold {

// The parts of concat() that are kept out of line, so that its many callers stay small.
void append_text(std::string& text, std::string_view part);
void append_number(std::string& text, int64_t number);
void append_number(std::string& text, uint64_t number);

// Joins strings, integers and anything that has a to_string.
template <typename... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<typename T>(const T& part) {
    using std::to_string;
    if constexpr (std::same_as<T, char>) {
      append_text(text, {&part, 1});
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      append_text(text, part);
    } else if constexpr (std::integral<T>) {
      append_number(text, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{part});
    } else {
      append_text(text, to_string(part));
    }
  };
  (append(parts), ...);
  return text;
}

template <typename Range>
[[nodiscard]] std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& part : parts) text += concat(std::exchange(before, separator), part);
  return text;
}

// `value` with so many digits after the point.
[[nodiscard]] std::string fixed(double value, int digits);
// "1 core", "2 cores".
[[nodiscard]] std::string counted(uint64_t count, std::string_view one, std::string_view many = {});

[[nodiscard]] std::string_view trim(std::string_view text);
// Keeps empty pieces.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
// The runs of characters between white space.
[[nodiscard]] std::vector<std::string_view> words(std::string_view text);
// Removes from `line` all up to and including its first space, and returns what was before that.
std::string_view take_word(std::string_view& line);

// The null-terminated array that exec takes. It points into `strings`.
[[nodiscard]] std::vector<char*> c_strings(const std::vector<std::string>& strings);

// The words as a person would type them to a shell.
[[nodiscard]] std::string shell_line(const std::vector<std::string>& words);

// In lines of "key value" or "key: value", the trimmed value of the first line with this key.
[[nodiscard]] std::optional<std::string_view> field(std::string_view text, std::string_view key);

// The whole of `text` as an integer: no blanks, no plus sign, no overflow.
template <std::integral T>
[[nodiscard]] std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

// Makes untrusted bytes safe for a terminal, a log and JSON: one line of valid UTF-8, at most
// `limit` bytes long. Control characters and stray bytes become \n, \t or \xNN.
[[nodiscard]] std::string printable(std::string_view bytes, size_t limit = 256);
// printable(), in quotes, for a message about bad input.
[[nodiscard]] std::string quote(std::string_view bytes);

}  // namespace pinfold
