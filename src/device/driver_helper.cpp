#include "device/driver_helper.h"

#include <cerrno>

namespace pinfold::device {

Result<std::string> read_value(helper::Process& process, Duration deadline) {
  auto field = process.read(deadline);
  if (field) return std::move(field->value);
  if (field.error().code != EPIPE) return field.error();
  return Error{.cause = "the driver ended pinfold-devices", .code = EPIPE};
}

}  // namespace pinfold::device
