// What happens at the edge of the C interface: errors become codes, exceptions stop, and structs of
// other releases are read and written as far as both sides know them.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "config/config.h"

#pragma GCC visibility push(default)
#include "include/pinfold/pinfold.h"
#include "job/lifecycle.h"
#pragma GCC visibility pop

// No job::Host, since threads cannot share its open directories, and a child may close them.
struct pinfold_host {
  pinfold::Config config;
};

namespace pinfold::capi {

int guard_call(pinfold_error* error, const std::function<Status()>& body) noexcept;

// Runs the body of an exported function, and returns what that function does.
template <typename Body>
int guard(pinfold_error* error, const Body& body) noexcept {
  // Around a reference, std::function allocates nothing and so cannot throw.
  return guard_call(error, std::cref(body));
}

// A struct's name, and its size in the first release. That is written as the end of the member
// which was last then, so that it stays as it is when more follow.
struct Layout {
  std::string_view name;
  size_t first_size;
};
template <typename T>
inline constexpr Layout kLayout{};
#define PINFOLD_LAYOUT(type, last)                   \
  template <>                                        \
  inline constexpr Layout kLayout<type> {            \
#type, offsetof(type, last) + sizeof(type::last) \
  }
PINFOLD_LAYOUT(pinfold_error, remedy);
PINFOLD_LAYOUT(pinfold_job, run_id);
PINFOLD_LAYOUT(pinfold_request, labels);
PINFOLD_LAYOUT(pinfold_usage, stuck_count);

// EINVAL where the pointer is null, or the struct's `size` cannot be right.
Status check_given(const void* pointer, std::string_view name);
Status check_size(const void* theirs, Layout layout);

Status copy_in(const void* theirs, Layout layout, void* ours, size_t our_size);
void copy_out(const void* ours, size_t our_size, void* theirs);

// Members that the caller does not know are 0. E2BIG if it has set one that we do not know.
template <typename T>
Result<T> read_struct(const T* theirs) {
  T ours{};
  TRY(copy_in(theirs, kLayout<T>, &ours, sizeof ours));
  return ours;
}

// `theirs` has passed check_size().
template <typename T>
void write_struct(const T& ours, T* theirs) {
  copy_out(&ours, sizeof ours, theirs);
}

// A copy for pinfold_free.
Result<char*> hand_over(const std::string& text);

struct OpenRun {
  std::unique_ptr<const job::Host> host;
  job::Run run;
};

Result<std::unique_ptr<const job::Host>> open_host(const pinfold_host* host);
Result<JobId> id_of(const pinfold_job& job);
Result<OpenRun> open_run(const pinfold_host* host, const pinfold_job* job);

}  // namespace pinfold::capi
