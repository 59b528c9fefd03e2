#include "helper/input_file.h"

#include <sys/mman.h>
#include <unistd.h>

namespace pinfold::helper {

Result<Fd> input_file(std::string_view input) {
  Fd file(memfd_create("input", MFD_CLOEXEC));
  if (!file) return os_error("make a file for a program's input");
  TRY(write_all(file.get(), input, "a program's input"));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace pinfold::helper
