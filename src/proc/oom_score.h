// The calling process's oom_score_adj.
#pragma once

#include <string_view>

namespace pinfold::proc {

// Whether the OOM killer passes this process over, as it does an execution daemon.
[[nodiscard]] bool has_negative_oom_score();

// Async-signal-safe; sets errno.
[[nodiscard]] bool set_oom_score(std::string_view score);

}  // namespace pinfold::proc
