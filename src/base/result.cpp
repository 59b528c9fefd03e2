#include "base/result.h"

#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace pinfold {

Error Error::during(std::string_view what) const {
  return {concat(what, ": ", cause), remedy, code, kind};
}

Error Error::with_remedy(std::string text) const {
  return {cause, std::move(text), code, kind};
}

Error Error::with_kind(ErrorKind other) const {
  return {cause, remedy, code, other};
}

Error make_error(ErrorKind kind, std::string cause, std::string remedy) {
  return {std::move(cause), std::move(remedy), 0, kind};
}

std::string Error::text() const {
  // These have the same remedy whatever ran into them.
  if (code == EMFILE) return concat(cause, "; raise the limit on open files (ulimit -n)");
  if (code == ENFILE) return concat(cause, "; raise the host's limit on open files (fs.file-max)");
  return remedy.empty() ? cause : concat(cause, "; ", remedy);
}

Failure::Failure(const Error& error) : error_(new Error(error)) {}

Failure::Failure(const Failure& other)
    : error_(other.happened() ? new Error(*other.error_) : nullptr) {}

const Error& Failure::error() const {
  static const Error kNone;
  return happened() ? *error_ : kNone;
}

void Failure::discard() {
  delete error_;
}

Error os_error(std::string_view action, std::string_view object) {
  return os_error(errno, action, object);
}

Error os_error(int code, std::string_view action, std::string_view object) {
  char buffer[128];
  return {.cause = concat("cannot ", action, object.empty() ? "" : " ", object, ": ",
                          strerror_r(code, buffer, sizeof buffer)),
          .code = code};
}

}  // namespace pinfold
