#include "execd_plugin/capi/boundary.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <span>

#include "base/text.h"

namespace pinfold::capi {
namespace {

// Far more than any release will need, and less than most numbers that were never set.
constexpr size_t kLargestStruct = 4096;

size_t size_of(const void* theirs) {
  return *static_cast<const size_t*>(theirs);
}

// Never cuts a UTF-8 character in two, and allocates nothing.
void put(std::string_view text, std::span<char> room) {
  size_t length = std::min(text.size(), room.size() - 1);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  room[text.copy(room.data(), length)] = '\0';
}

int tell(pinfold_error* error, int code, std::string_view cause, std::string_view remedy) {
  if (error != nullptr && error->size >= kLayout<pinfold_error>.first_size) {
    put(cause, error->cause);
    put(remedy, error->remedy);
  }
  return code;
}

// The codes of pinfold.h. Where a kind has several, the error's own is the one.
int errno_of(const Error& error) {
  switch (error.kind) {
    case ErrorKind::no_room:
    case ErrorKind::suspended:
      return EBUSY;
    case ErrorKind::too_large:
      return ENOSPC;
    case ErrorKind::unenforceable:
      return ENOTSUP;
    case ErrorKind::duplicate:
      return EEXIST;
    case ErrorKind::gone:
      return ESRCH;
    case ErrorKind::bad_request:
      return error.code > 0 ? error.code : EINVAL;
    case ErrorKind::over_limit:
    case ErrorKind::master_silent:
    case ErrorKind::host_fault:
      break;
  }
  return error.code > 0 ? error.code : EIO;
}

int run_and_tell(pinfold_error* error, const std::function<Status()>& body) {
  try {
    const Status status = body();
    if (status) return tell(error, 0, "", "");
    return tell(error, errno_of(status.error()), status.error().cause, status.error().remedy);
  } catch (const std::bad_alloc&) {
    return tell(error, ENOMEM, "this process is out of memory", "free some memory, and try again");
  } catch (const std::exception& thrown) {
    return tell(error, EIO, thrown.what(), "report this as a bug in Pinfold");
  }
}

}  // namespace

int guard_call(pinfold_error* error, const std::function<Status()>& body) noexcept {
  const int callers_errno = errno;
  // A cancellation would unwind from the middle of a step, and through the handlers above.
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  const int code = run_and_tell(error, body);
  pthread_setcancelstate(cancellation, nullptr);
  errno = callers_errno;
  return code;
}

Status check_given(const void* pointer, std::string_view name) {
  if (pointer != nullptr) return {};
  return Error{concat(name, " is NULL"), "see pinfold/pinfold.h", EINVAL};
}

Status check_size(const void* theirs, Layout layout) {
  TRY(check_given(theirs, concat("the ", layout.name)));
  const size_t size = size_of(theirs);
  if (size >= layout.first_size && size <= kLargestStruct) return {};
  return Error{concat("no ", layout.name, " has the size ", size),
               concat("begin with PINFOLD_INIT(", layout.name, ")"), EINVAL};
}

Status copy_in(const void* theirs, Layout layout, void* ours, size_t our_size) {
  TRY(check_size(theirs, layout));
  const std::string_view bytes(static_cast<const char*>(theirs), size_of(theirs));
  if (bytes.find_first_not_of('\0', our_size) != std::string_view::npos) {
    return Error{concat("the ", layout.name, " sets a member that this release does not know"),
                 "upgrade Pinfold, or leave that member 0", E2BIG};
  }
  bytes.copy(static_cast<char*>(ours), our_size);
  return {};
}

void copy_out(const void* ours, size_t our_size, void* theirs) {
  const size_t size = std::min(size_of(theirs), our_size);
  std::memcpy(theirs, ours, size);
  *static_cast<size_t*>(theirs) = size;
}

Result<char*> hand_over(const std::string& text) {
  char* copy = strdup(text.c_str());
  if (copy == nullptr) return os_error("copy the JSON");
  return copy;
}

Result<std::unique_ptr<const job::Host>> open_host(const pinfold_host* host) {
  TRY(check_given(host, "the pinfold_host"));
  return job::Host::open(host->config);
}

Result<JobId> id_of(const pinfold_job& job) {
  return JobId::parse(concat(job.job, '.', job.task));
}

Result<OpenRun> open_run(const pinfold_host* host, const pinfold_job* job) {
  const pinfold_job named = TRY(read_struct(job));
  const std::string run_id(named.run_id, strnlen(named.run_id, sizeof named.run_id));
  auto opened = TRY(open_host(host));
  job::Run run = TRY(job::Run::open(*opened, TRY(id_of(named)), run_id));
  return OpenRun{std::move(opened), std::move(run)};
}

}  // namespace pinfold::capi
