#include "execd_plugin/gridengine/shepherd/notice.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/directory.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "proc/blocker.h"
#include "shepherd/spawn.h"
#include "shepherd/user_file.h"

namespace pinfold::gridengine {
namespace {

constexpr Duration kLongestWrite = std::chrono::seconds(5);

// A task of `qrsh -inherit` is not told its job's name. Empty unless exactly one file fits.
std::string only_file_ending_with(const std::string& path, std::string_view ending) {
  const auto directory = Directory::open(path + "/.");
  if (!directory) return "";
  std::vector<std::string> names = directory->list().value_or({});
  std::erase_if(names, [ending](const std::string& name) { return !name.ends_with(ending); });
  return names.size() == 1 ? concat(path, '/', names.front()) : "";
}

// As the master task's sge_shepherd names it.
std::string error_file(const JobConfig& config) {
  const bool merged = config["merge_stderr"] == "1";
  std::string path = config[merged ? "stdout_path" : "stderr_path"];
  if (!path.starts_with('/')) path = concat(config["cwd"], '/', path);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return path;
  std::string ending = concat(merged ? ".o" : ".e", config["job_id"]);
  if (config["ja_task_id"] != "0") ending += concat('.', config["ja_task_id"]);
  if (!config.has("pe_task_id")) return concat(path, '/', config["job_name"], ending);
  return only_file_ending_with(path, ending);
}

}  // namespace

void tell_user(const JobConfig& config, const proc::Account& user, const std::string& line) {
  auto alive = make_pipe();
  const pid_t child = alive ? fork() : -1;
  if (child < 0) return log::warning("cannot tell the job's user: " + line);
  if (child == 0) {
    dup2(alive->writer.get(), STDOUT_FILENO);
    close_from(STDERR_FILENO + 1, Closing::now);
    const auto with_groups = proc::find_account(user.name);
    if (with_groups && shepherd::become(*with_groups)) {
      shepherd::append_to_user_file(error_file(config), concat("pinfold: ", line, '\n'),
                                    [](const struct stat& file) { return S_ISREG(file.st_mode); });
    }
    _exit(0);
  }
  alive->writer.close();
  const bool ended =
      proc::await_child(child, alive->reader.get(), POLLIN, uptime() + kLongestWrite);
  if (!ended) {
    log::warning(proc::no_answer_from_child(child, "the writer to the job's error file")
                     .during("cannot tell the job's user: " + line)
                     .text());
  }
  kill(child, SIGKILL);
  waitpid(child, nullptr, ended ? 0 : WNOHANG);
}

}  // namespace pinfold::gridengine
