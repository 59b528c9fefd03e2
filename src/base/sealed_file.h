// A file of one sealed line of JSON, which is named for its kind and replaced whole.
#pragma once

#include <string>

#include "base/directory.h"
#include "base/json.h"
#include "base/seal.h"

namespace pinfold {

inline Status save_sealed(const Directory& directory, Format format, const Json& json,
                          mode_t mode = 0600) {
  return directory.replace(std::string(format.kind), seal(format, dump(json)), mode);
}

template <typename T>
Result<T> load_sealed(const Directory& directory, Format format) {
  const std::string text = TRY(directory.read(std::string(format.kind)));
  return decode<T>(TRY(unseal(format, text)));
}

template <typename T>
Result<T> load_sealed(const std::string& directory, Format format) {
  const std::string text = TRY(read_file(concat(directory, '/', format.kind)));
  return decode<T>(TRY(unseal(format, text)));
}

}  // namespace pinfold
