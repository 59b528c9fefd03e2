// The shepherd's side of the C interface: a launcher's own process moves itself in and out.
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "execd_plugin/capi/boundary.h"
#include "proc/oom_score.h"
#include "resource/request_text.h"

using namespace pinfold;
using namespace pinfold::capi;

struct pinfold_seat {
  OpenRun opened;
  pid_t shepherd = getpid();
  std::optional<job::Task> task;
  std::vector<std::string> variables;
  std::vector<char*> environment;  // points into `variables`
};

int pinfold_join(const pinfold_host* host, const pinfold_job* job, const char* cpus,
                 const char* command, pinfold_seat** seat, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    TRY(check_given(seat, "the place for the pinfold_seat"));
    *seat = nullptr;
    TRY(check_given(command, "the command"));
    job::Entry entry{.command = command, .processes = {getpid()}};
    if (cpus != nullptr) entry.cpus = TRY(parse_cpus(cpus));

    // All that can fail or allocate comes before the move.
    OpenRun opened = TRY(open_run(host, job));
    auto taken = std::make_unique<pinfold_seat>(pinfold_seat{std::move(opened)});
    for (const auto& [name, value] : taken->opened.run.task_environment()) {
      taken->variables.push_back(concat(name, '=', value));
    }
    taken->environment = c_strings(taken->variables);
    taken->task = TRY(taken->opened.run.enter(entry));
    *seat = taken.release();
    return {};
  });
}

const char* const* pinfold_task_environment(const pinfold_seat* seat) {
  return seat == nullptr ? nullptr : seat->environment.data();
}

int pinfold_task_prepare(const pinfold_seat* seat) {
  if (seat == nullptr) return EINVAL;
  const int callers_errno = errno;
  const job::TaskSetup& setup = seat->task->setup();
  const bool is_ready = (setup.oom_score.empty() || proc::set_oom_score(setup.oom_score)) &&
                        setup.private_view.enter() == nullptr;
  const int code = is_ready ? 0 : errno;
  errno = callers_errno;
  return code;
}

int pinfold_leave(pinfold_seat* seat, int wait_status, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    TRY(check_given(seat, "the pinfold_seat"));
    const std::unique_ptr<pinfold_seat> owned(seat);
    if (seat->shepherd != getpid()) {
      return Error{concat("this pinfold_seat belongs to process ", seat->shepherd),
                   "leave from the process that joined: a task never leaves its job", EPERM,
                   ErrorKind::bad_request};
    }
    const auto exit = wait_status == PINFOLD_NOT_RUN ? std::nullopt : exit_of(wait_status);
    TRY(seat->opened.run.leave(*seat->task, exit));
    return {};
  });
}
