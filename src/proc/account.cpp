#include "proc/account.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>

#include "base/text.h"

namespace pinfold::proc {
namespace {

// `lookup` is getpwnam_r or getpwuid_r. The account comes without its groups.
template <typename Lookup, typename Key>
Result<Account> look_up(Lookup lookup, Key key) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> buffer(1024);
  int code = 0;
  while ((code = lookup(key, &entry, buffer.data(), buffer.size(), &found)) == ERANGE) {
    buffer.resize(buffer.size() * 4);
  }
  if (found == nullptr) return os_error(code == 0 ? ENOENT : code, "ask the name service");
  return Account{entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir};
}

}  // namespace

Result<Account> find_user(const std::string& user) {
  auto account = look_up(getpwnam_r, user.c_str());
  if (const auto uid = parse_integer<uid_t>(user); uid && !account) {
    account = look_up(getpwuid_r, *uid);
  }
  if (!account) {
    if (account.error().code != ENOENT) return account.error().during(concat("user ", quote(user)));
    return Error{concat("there is no user ", quote(user)),
                 "give a name or number that 'getent passwd' knows", ENOENT};
  }
  return account;
}

Result<Account> find_account(const std::string& user) {
  auto account = find_user(user);
  if (!account) return account;
  int count = 32;
  do {
    account->groups.resize(count);
  } while (getgrouplist(account->name.c_str(), account->gid, account->groups.data(), &count) < 0);
  account->groups.resize(count);
  return account;
}

std::string user_name(uid_t uid) {
  // Root's own jobs should not wait for a name service.
  if (uid == 0) return "root";
  const auto account = look_up(getpwuid_r, uid);
  return account ? account->name : std::to_string(uid);
}

}  // namespace pinfold::proc
