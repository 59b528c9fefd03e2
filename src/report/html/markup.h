// HTML and SVG in which escaping cannot be forgotten. Every string that becomes Markup is escaped,
// and the names of elements and attributes can only be literals of the source code.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace pinfold::html {

// A string that is known when the program is compiled, and so holds nothing from a job.
struct Literal {
  consteval Literal(const char* literal) : text(literal) {}
  const char* text;
};

struct Attribute {
  Literal name;
  std::string value;  // it is escaped; an empty one leaves the attribute out
};

class Markup {
 public:
  Markup() = default;
  // Text. Control characters and stray bytes are shown as printable() shows them.
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}
  // Markup as it is written.
  [[nodiscard]] static Markup verbatim(Literal source);

  Markup& operator+=(const Markup& more);
  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  friend Markup element(Literal name, std::initializer_list<Attribute> attributes,
                        const Markup& content);
  std::string source_;
};

[[nodiscard]] Markup operator+(Markup first, const Markup& second);

// Always with an end tag, so not for HTML's void elements such as <br>.
[[nodiscard]] Markup element(Literal name, std::initializer_list<Attribute> attributes,
                             const Markup& content);
[[nodiscard]] Markup element(Literal name, const Markup& content);

}  // namespace pinfold::html
