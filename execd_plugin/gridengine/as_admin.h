// While one of these lives, files are used as Grid Engine's admin user.
#pragma once

#include <sys/fsuid.h>
#include <unistd.h>

#include "execd_plugin/gridengine/spool.h"

namespace pinfold::gridengine {

class AsAdmin {
 public:
  explicit AsAdmin(AdminIds admin) { use(admin); }
  AsAdmin(const AsAdmin&) = delete;
  AsAdmin& operator=(const AsAdmin&) = delete;
  ~AsAdmin() { use({geteuid(), getegid()}); }

 private:
  static void use(AdminIds ids) {
    setfsgid(ids.second);
    setfsuid(ids.first);
  }
};

}  // namespace pinfold::gridengine
