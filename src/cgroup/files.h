// The files in which the kernel gives a job's figures. Several figures come from one file, so each
// file is read once and its text is kept.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "cgroup/tree.h"

namespace pinfold::cgroup {

class Files {
 public:
  // For one reading. It is implicit, so that a function which takes Files also takes a Tree.
  Files(const Tree& job) : job_(job) {}  // NOLINT(google-explicit-constructor)

  // Begins another reading. From then on the files stay open, since opening one costs more than
  // reading it.
  void renew();

  [[nodiscard]] const Tree& tree() const { return job_; }
  // Unset if it cannot be read. The text is valid until renew(). Not for a list of processes, of
  // which cgroup v1 gives an old copy to an open file.
  [[nodiscard]] std::optional<std::string_view> text(const Group& group,
                                                     std::string_view name) const;
  [[nodiscard]] std::optional<uint64_t> number(const Group& group, std::string_view name) const;
  // One of the whole host's counts in /proc/vmstat, for what cgroup v1 does not tell.
  [[nodiscard]] std::optional<uint64_t> host_count(std::string_view key) const;

 private:
  struct File {
    Fd fd;
    bool is_read = false;
    std::optional<std::string> text;
  };

  std::optional<std::string_view> read(std::string_view name,
                                       const std::function<Result<Fd>()>& open) const;

  const Tree& job_;
  bool keeps_open_ = false;
  // No two hierarchies are asked for the same name.
  mutable std::map<std::string, File, std::less<>> files_;
};

// The number after `key`, in lines such as "anon 4096".
[[nodiscard]] std::optional<uint64_t> number_in(std::optional<std::string_view> text,
                                                std::string_view key);

}  // namespace pinfold::cgroup
