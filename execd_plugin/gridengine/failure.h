// Whose fault it is. execd takes a number from the shepherd, and by that number it ends the job,
// puts it in error, or disables queues.
#pragma once

#include <string>
#include <utility>

#include "base/result.h"

namespace pinfold::gridengine {

// The `failed` codes of accounting(5) that we give ourselves.
enum class Failed {
  no = 0,
  host = 7,          // the job is requeued, and every queue on the host is in error
  queue = 11,        // the same for this queue alone
  rescheduled = 25,  // the job is requeued
  job = 30,          // the job is in error, until someone clears or deletes it
  limit = 37,        // the job ends, as one that broke a limit
  after_start = 100  // the job ends
};

[[nodiscard]] inline Failed failed_by(const Error& error) {
  switch (error.kind) {
    case ErrorKind::bad_request:
    case ErrorKind::duplicate:  // its earlier run is stuck, or another launcher has its number
      return Failed::job;
    case ErrorKind::no_room:
    case ErrorKind::too_large:
      return Failed::queue;
    case ErrorKind::master_silent:
      return Failed::rescheduled;
    case ErrorKind::over_limit:
      return Failed::limit;
    // A task that comes as its job ends, or is killed while it waits, is nobody's fault.
    case ErrorKind::gone:
    case ErrorKind::suspended:
      return Failed::after_start;
    case ErrorKind::unenforceable:
    case ErrorKind::host_fault:
      break;
  }
  return Failed::host;
}

[[nodiscard]] inline Error bad_job(std::string cause, std::string remedy) {
  return make_error(ErrorKind::bad_request, std::move(cause), std::move(remedy));
}

}  // namespace pinfold::gridengine
