#pragma once

#include "base/json_fwd.h"
#include "resource/idle_gpus.h"

namespace pinfold {

void to_json(Json& json, const IdleGpus& idle);
void from_json(const Json& json, IdleGpus& idle);

}  // namespace pinfold
