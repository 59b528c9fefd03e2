#include "report/html/markup.h"

#include <cstdint>

#include "base/text.h"

namespace pinfold::html {

Markup::Markup(std::string_view text) {
  for (const char c : printable(text, SIZE_MAX)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      source_ += c;
    } else {
      source_ += concat("&#", int{c}, ';');
    }
  }
}

Markup Markup::verbatim(Literal source) {
  Markup markup;
  markup.source_ = source.text;
  return markup;
}

Markup& Markup::operator+=(const Markup& more) {
  source_ += more.source_;
  return *this;
}

Markup operator+(Markup first, const Markup& second) {
  first += second;
  return first;
}

Markup element(Literal name, std::initializer_list<Attribute> attributes, const Markup& content) {
  Markup markup;
  markup.source_ = concat('<', name.text);
  for (const Attribute& attribute : attributes) {
    if (attribute.value.empty()) continue;
    markup.source_ += concat(' ', attribute.name.text, "=\"", Markup(attribute.value).source_, '"');
  }
  markup.source_ += concat('>', content.source_, "</", name.text, '>');
  return markup;
}

Markup element(Literal name, const Markup& content) {
  return element(name, {}, content);
}

}  // namespace pinfold::html
