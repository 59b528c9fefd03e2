#include "shepherd/user_file.h"

#include <fcntl.h>

#include "base/fd.h"
#include "base/text.h"

namespace pinfold::shepherd {

void append_to_user_file(const std::string& path, const std::string& text,
                         const std::function<bool(const struct stat&)>& is_fit) {
  // Merely opening a device can have effects, and we are outside the job's fence.
  const Fd handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  if (fstat(handle.get(), &status) != 0 || !is_fit(status)) return;
  const Fd file(open(concat("/proc/self/fd/", handle.get()).c_str(),
                     O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC));
  write_all(file.get(), text, path).ignore();
}

}  // namespace pinfold::shepherd
