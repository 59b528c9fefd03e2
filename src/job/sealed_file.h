// A file of one sealed line of JSON, which is named for its kind and replaced whole.
#pragma once

#include <string>

#include "base/directory.h"
#include "base/json.h"
#include "base/seal.h"

namespace pinfold::job {

inline Status save_sealed(const Directory& directory, Format format, const Json& json) {
  return directory.replace(std::string(format.kind), seal(format, dump(json)), 0600);
}

template <typename T>
Result<T> load_sealed(const std::string& directory, Format format) {
  const std::string text = TRY(read_file(concat(directory, '/', format.kind)));
  return decode<T>(TRY(unseal(format, text)));
}

}  // namespace pinfold::job
