// The calling process's oom_score_adj, and that of the programs which it starts.
#pragma once

#include <string_view>

namespace pinfold::proc {

// Makes this process, and the helpers that it starts, the OOM killer's last choice. Without
// CAP_SYS_RESOURCE nothing changes. For Pinfold's own programs, before any thread starts.
void become_last_oom_victim();

// For a child that is to run a task or a hook: the score that this process was started with, but
// none below 0. Empty if the child inherits that anyway.
[[nodiscard]] std::string_view oom_score_for_others();
// Undoes become_last_oom_victim(), before this process turns into another program. Sets errno.
[[nodiscard]] bool restore_oom_score();

// Async-signal-safe; sets errno. Call it before giving up root: only then does the kernel also make
// `score` the lowest that the process may ask for later.
[[nodiscard]] bool set_oom_score(std::string_view score);

}  // namespace pinfold::proc
