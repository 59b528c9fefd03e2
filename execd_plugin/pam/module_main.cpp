// pam_pinfold.so: puts an ssh session in its user's job.
//
// It runs in the process of sshd's that goes on to start the session, and that process itself
// enters the job. A helper finds the job and does the move, under the job's lock. So the session is
// either inside before the job's end begins, or is refused.
//
// Root and the listed groups get their answer before anything of Pinfold's is opened or run.
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "execd_plugin/pam/options.h"
#include "helper/process.h"
#include "helper/programs.h"
#include "proc/oom_score.h"
#include "scratch/view.h"

namespace pinfold::pam {
namespace {

std::string text_item(pam_handle_t* pam, int which) {
  const void* value = nullptr;
  pam_get_item(pam, which, &value);
  return value == nullptr ? "" : static_cast<const char*>(value);
}

bool always_gets_in(pam_handle_t* pam, const std::string& user, const Options& options) {
  if (user == "root") return true;
  const passwd* account = pam_modutil_getpwnam(pam, user.c_str());
  if (account != nullptr && account->pw_uid == 0) return true;
  return std::ranges::any_of(options.groups, [&](const std::string& group) {
    return pam_modutil_user_in_group_nam_nam(pam, user.c_str(), group.c_str()) != 0;
  });
}

// `reply` has what came before an error too.
Status ask_helper(pam_handle_t* pam, const std::string& user, const Options& options,
                  helper::Reply& reply) {
  const char* connection = pam_getenv(pam, "SSH_CONNECTION");
  helper::Command command{helper::kToolsProgram, kEnterCommand, "--user=" + user,
                          concat("--pid=", getpid())};
  if (connection != nullptr) command.push_back(concat("--connection=", connection));
  if (!options.config.empty()) command.push_back("--config=" + options.config);
  if (options.jobs_only) command.emplace_back("--jobs-only");
  helper::Process process = TRY(helper::Process::start(command));
  for (const Duration deadline = uptime() + options.timeout;;) {
    helper::Field field = TRY(process.read(deadline));
    if (field.name == helper::kDone) return {};
    reply.push_back(std::move(field));
  }
}

int refuse(pam_handle_t* pam, const std::string& user, const std::string& reason) {
  pam_syslog(pam, LOG_NOTICE, "refused %s: %s", printable(user).c_str(), reason.c_str());
  pam_error(pam, "pinfold: %s", reason.c_str());
  return PAM_SESSION_ERR;
}

Status take_setup(pam_handle_t* pam, const helper::Reply& reply) {
  if (const char* failed_to = scratch::view_in(reply).enter()) return os_error(failed_to);
  for (const auto& [name, value] : reply) {
    if (name == kOomScore && !proc::set_oom_score(value)) return os_error("set the OOM score");
    if (name == kVariable && pam_putenv(pam, value.c_str()) != PAM_SUCCESS) {
      return Error{"cannot set " + value};
    }
  }
  return {};
}

int open_session(pam_handle_t* pam, const Options& options) {
  for (const Error& mistake : options.mistakes)
    pam_syslog(pam, LOG_ERR, "%s", mistake.text().c_str());
  const std::string user = text_item(pam, PAM_USER);
  if (text_item(pam, PAM_SERVICE) != options.service || always_gets_in(pam, user, options)) {
    return PAM_SUCCESS;
  }
  helper::Reply reply;
  const Status answered = ask_helper(pam, user, options, reply);
  if (const std::string reason = value_of(reply, kRefusal); !reason.empty()) {
    return refuse(pam, user, reason);
  }
  const Status done = answered ? take_setup(pam, reply) : answered;
  if (done) return PAM_SUCCESS;
  pam_syslog(pam, LOG_ERR, "%s", done.error().text().c_str());
  const auto says = [&](const char* name) {
    return std::ranges::count(reply, name, &helper::Field::name) > 0;
  };
  if (says(kWatched) || !(answered || says(kHasJob) || options.jobs_only)) return PAM_SUCCESS;
  return refuse(pam, user, "this host cannot put you in your job; an admin can see why in its log");
}

}  // namespace
}  // namespace pinfold::pam

#pragma GCC visibility push(default)

extern "C" int pam_sm_open_session(pam_handle_t* pamh, int /*flags*/, int argc, const char** argv) {
  using namespace pinfold::pam;
  try {
    return open_session(pamh, parse_options({argv, argv + argc}));
  } catch (const std::exception& error) {
    pam_syslog(pamh, LOG_ERR, "%s", error.what());
    return PAM_BUF_ERR;
  }
}

// What the session leaves behind stays in the job, until that ends.
extern "C" int pam_sm_close_session(pam_handle_t* /*pamh*/, int /*flags*/, int /*argc*/,
                                    const char** /*argv*/) {
  return PAM_SUCCESS;
}

#pragma GCC visibility pop
