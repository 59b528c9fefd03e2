// Users, as the system's name service knows them.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace pinfold::proc {

struct Account {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home;
  std::vector<gid_t> groups;
};

// By name, or failing that by number.
Result<Account> find_account(const std::string& user);
// The same without `groups`, for which every source of the name service must be asked.
Result<Account> find_user(const std::string& user);
// The number itself, for a user who has no name.
[[nodiscard]] std::string user_name(uid_t uid);

}  // namespace pinfold::proc
