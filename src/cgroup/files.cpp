#include "cgroup/files.h"

#include <fcntl.h>

#include "base/directory.h"
#include "base/text.h"

namespace pinfold::cgroup {

void Files::renew() {
  keeps_open_ = true;
  for (auto& [name, file] : files_) file.is_read = false;
}

std::optional<std::string_view> Files::read(std::string_view name,
                                            const std::function<Result<Fd>()>& open) const {
  auto found = files_.find(name);
  if (found == files_.end()) found = files_.emplace(name, File()).first;
  File& file = found->second;
  if (std::exchange(file.is_read, true)) return file.text;

  file.text.reset();
  if (!file.fd) file.fd = open().value_or({});
  if (!file.fd) return std::nullopt;
  file.text = reread(file.fd.get(), name).or_unknown();
  // A controller that is switched off and on again gets new files.
  if (!keeps_open_ || !file.text) file.fd.close();
  return file.text;
}

std::optional<std::string_view> Files::text(const Group& group, std::string_view name) const {
  return read(name,
              [&group, &name] { return group.directory.open_file(std::string(name), O_RDONLY); });
}

std::optional<uint64_t> Files::number(const Group& group, std::string_view name) const {
  return parse_integer<uint64_t>(trim(text(group, name).value_or("")));
}

std::optional<uint64_t> Files::host_count(std::string_view key) const {
  const auto open = []() -> Result<Fd> {
    return TRY(Directory::open("/proc")).open_file("vmstat", O_RDONLY);
  };
  return number_in(read("vmstat", open), key);
}

std::optional<uint64_t> number_in(std::optional<std::string_view> text, std::string_view key) {
  return parse_integer<uint64_t>(field(text.value_or(""), key).value_or(""));
}

}  // namespace pinfold::cgroup
