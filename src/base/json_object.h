#pragma once

#include "base/json.h"

namespace pinfold {

// An empty object with room for that many members. One that has to grow copies every member with
// all that is beneath it, since its keys are const and cannot be moved.
[[nodiscard]] inline Json object_with_room(size_t members) {
  Json object(Json::value_t::object);
  object.get_ref<Json::object_t&>().reserve(members);
  return object;
}

}  // namespace pinfold
