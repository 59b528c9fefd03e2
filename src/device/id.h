// What the id of a device tells of it.
#pragma once

#include <string_view>

namespace pinfold::device {

// Whether a granted device is a GPU or part of one. The others go by the paths of their files.
[[nodiscard]] inline bool is_gpu(std::string_view device_id) {
  return !device_id.starts_with('/');
}

}  // namespace pinfold::device
