// The one way a failure travels: as a value that gains context on its way up to whoever logs it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace pinfold {

// What a failure means for a job. Each adapter maps these to its scheduler's codes in one table.
// Helpers send them as numbers, so a new one goes last.
enum class ErrorKind {
  host_fault,     // nobody has said otherwise, so the next job may fail here too
  bad_request,    // the job, or the caller, asks for something wrong
  no_room,        // other jobs have the resources that it needs
  too_large,      // this host could not hold the job even if it were empty
  unenforceable,  // this host cannot enforce one of the job's limits
  duplicate,      // the job's id is taken
  suspended,      // the job is suspended
  gone,           // there is no such run, or its end has begun
  over_limit,     // the job has reached one of its own limits
  master_silent,  // the batch master did not answer, and may do so later
};
inline constexpr ErrorKind kLastErrorKind = ErrorKind::master_silent;

struct Error {
  std::string cause;
  std::string remedy = {};  // what the reader can do about it, if anything
  int code = 0;             // an errno value, for the code around a system call
  ErrorKind kind = ErrorKind::host_fault;

  // Puts "`what`: " before the cause.
  [[nodiscard]] Error during(std::string_view what) const;
  [[nodiscard]] Error with_remedy(std::string text) const;
  [[nodiscard]] Error with_kind(ErrorKind other) const;
  // The cause and the remedy on one line.
  [[nodiscard]] std::string text() const;
};

[[nodiscard]] Error make_error(ErrorKind kind, std::string cause, std::string remedy = {});

// "cannot `action` `object`: <errno's text>". The arguments are views so that building them
// cannot disturb errno.
[[nodiscard]] Error os_error(std::string_view action, std::string_view object = {});
[[nodiscard]] Error os_error(int code, std::string_view action, std::string_view object = {});

// An Error or none, behind one pointer. Nearly every line can fail, so the code that passes a
// failure on must be small: passed by value, it makes the program a fifth larger.
class Failure {
 public:
  Failure() = default;
  explicit Failure(const Error& error);
  Failure(const Failure& other);
  Failure(Failure&& other) noexcept : error_(std::exchange(other.error_, nullptr)) {}
  Failure& operator=(Failure other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Failure() {
    if (error_ != nullptr) discard();
  }

  [[nodiscard]] bool happened() const { return error_ != nullptr; }
  // An empty one, where none happened.
  [[nodiscard]] const Error& error() const;

 private:
  void discard();

  const Error* error_ = nullptr;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  Result(U&& value) requires(std::is_convertible_v<U, T> &&
                             !std::is_same_v<std::remove_cvref_t<U>, Result> &&
                             !std::is_same_v<std::remove_cvref_t<U>, Error>)
      : value_(std::in_place, std::forward<U>(value)) {}
  Result(const Error& error) : failure_(error) {}
  Result(Failure failure) : failure_(std::move(failure)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  const Error& error() const { return failure_.error(); }
  Failure failure() && { return std::move(failure_); }

  T take() && { return std::move(*value_); }
  T value_or(T other) && { return value_ ? std::move(*value_) : std::move(other); }
  [[nodiscard]] bool failed_as(ErrorKind kind) const { return !value_ && error().kind == kind; }
  // For a figure that is simply unknown when it cannot be read.
  std::optional<T> or_unknown() && { return std::move(value_); }

 private:
  std::optional<T> value_;
  Failure failure_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(const Error& error) : failure_(error) {}
  Result(Failure failure) : failure_(std::move(failure)) {}

  explicit operator bool() const { return !failure_.happened(); }
  const Error& error() const { return failure_.error(); }
  Failure failure() && { return std::move(failure_); }
  void take() && {}
  [[nodiscard]] bool failed_as(ErrorKind kind) const { return !*this && error().kind == kind; }
  // Says at the call that a failure changes nothing there.
  void ignore() const {}

 private:
  Failure failure_;
};

using Status = Result<void>;

}  // namespace pinfold

// Yields a Result's value, or returns its error from the enclosing function. Keep it out of a
// braced initializer: compilers leak the members that were built before it.
#define TRY(...)                                     \
  ({                                                 \
    auto tried_ = (__VA_ARGS__);                     \
    if (!tried_) return std::move(tried_).failure(); \
    std::move(tried_).take();                        \
  })
