#include "cli/tools/report_sources.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/client/client.h"
#include "base/json.h"
#include "base/same_file.h"
#include "cli/tools/own_jobs.h"
#include "config/host_view.h"
#include "delivery/deliverer.h"
#include "report/read/files.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

// The last line of each of the agent's answers.
struct PageEnd {
  std::optional<uint64_t> next;
  uint64_t unreadable_files = 0;

  friend void from_json(const Json& json, PageEnd& end) {
    json.at("next").get_to(end.next);
    json.at("unreadable_files").get_to(end.unreadable_files);
  }
};

bool is_unreadable(const std::string& path) {
  const auto directory = Directory::open(path);
  const auto names = directory ? accounting::report_files(*directory) : directory.error();
  if (!names) return names.error().code == EACCES;
  return std::ranges::any_of(*names, [&](const std::string& name) {
    return faccessat(directory->fd(), name.c_str(), R_OK, AT_EACCESS) != 0 && errno == EACCES;
  });
}

// The agent's first search of a long history can take longer than one request.
Result<std::string> ask_for_page(const Config& host, const std::string& target) {
  constexpr int kMostRequests = 30;
  for (int request = 1;; ++request) {
    auto page = agent::ask_agent(host.agent_socket, target);
    if (page || page.error().code != EBUSY || request == kMostRequests) return page;
    if (request == 1) say("pinfold-agent is still searching; please wait");
    sleep(1);
  }
}

Status read_through_agent(const Config& host, std::string_view source, const std::string& path,
                          accounting::Reader& reader) {
  const accounting::Filter& filter = reader.filter();
  std::string target = concat("/v1/reports?source=", source);
  if (filter.job) target += concat("&job=", *filter.job);
  if (!filter.since.empty()) target += "&since=" + filter.since;
  if (!filter.until.empty()) target += "&until=" + filter.until;

  const auto give_up = [&](const Error& error) {
    return reader.give_up(error.during(concat("your reports in ", printable(path))));
  };
  for (uint64_t skip = 0;;) {
    const auto page = ask_for_page(host, concat(target, "&skip=", skip));
    if (!page) return give_up(page.error());
    const std::string_view lines = trim(*page);
    const size_t last_line = lines.rfind('\n') + 1;
    const auto end = decode<PageEnd>(lines.substr(last_line));
    if (!end) return give_up(end.error());
    TRY(reader.read_text(lines.substr(0, last_line), "pinfold-agent"));
    if (end->next > skip) {
      skip = *end->next;
    } else if (end->unreadable_files > 0) {
      return give_up({concat("pinfold-agent cannot read ", counted(end->unreadable_files, "file")),
                      "tell an admin, to whom 'pinfold report' names them"});
    } else {
      return {};
    }
  }
}

Result<Visibility> read_spools(const Config& own, const Config& host, accounting::Reader& reader) {
  if (own.spool_dir != host.spool_dir) TRY(reader.read_spool(own.spool_dir));
  if (!is_unreadable(host.spool_dir)) {
    TRY(reader.read_spool(host.spool_dir));
    return Visibility::everyone;
  }
  TRY(read_through_agent(host, "spool", host.spool_dir, reader));
  return Visibility::own_jobs;
}

std::string remedy_for_operand(const std::string& path, int code) {
  if (code == EACCES) return "for your own reports, name no file, or the delivery directory";
  if (JobId::parse(path)) return "for that job, write --job " + path;
  return "name files or directories of reports";
}

Result<Visibility> read_operands(const std::vector<std::string>& operands, const Config& host,
                                 accounting::Reader& reader) {
  const auto agent_source = [&host](const std::string& path) -> std::string_view {
    const bool spool = is_same_file(path, host.spool_dir);
    if (!(spool || is_same_file(path, host.delivery.directory)) || !is_unreadable(path)) return {};
    return spool ? "spool" : "delivery";
  };
  // A mistyped name must not leave a sum that looks whole.
  for (const std::string& path : operands) {
    if (path == "-" || !agent_source(path).empty() || access(path.c_str(), R_OK) == 0) continue;
    const int code = errno;
    return os_error(code, "read", printable(path)).with_remedy(remedy_for_operand(path, code));
  }
  Visibility visibility = Visibility::everyone;
  for (const std::string& path : operands) {
    const std::string_view source = agent_source(path);
    TRY(source.empty() ? reader.read(path) : read_through_agent(host, source, path, reader));
    if (!source.empty()) visibility = Visibility::own_jobs;
  }
  return visibility;
}

// Takes a delivery directory that hangs out of `host`, so that nothing goes on to touch it. That is
// an error if an operand lies there, and else a gap in the answer at most.
Status drop_hung_delivery(Config& host, const std::vector<std::string>& operands,
                          accounting::Reader& reader) {
  Status answers = delivery::check_directory_answers(host, helper::Access::read);
  if (answers) return {};
  const std::string delivered = std::exchange(host.delivery.directory, "");
  if (operands.empty()) return reader.give_up(answers.error().during("other hosts are left out"));
  const auto lies_there = [&](const std::string& path) {
    return (path + '/').starts_with(delivered.ends_with('/') ? delivered : delivered + '/');
  };
  if (std::ranges::any_of(operands, lies_there)) return answers;
  say(answers.error().text());
  return {};
}

// One job is looked for on the whole cluster, and also while it runs.
Result<Visibility> read_one_job(const Invocation& invocation, Config host, Reach reach,
                                accounting::Reader& reader) {
  const auto& [config, operands] = invocation;
  const std::string& delivered = host.delivery.directory;
  const bool wants_running =
      operands.empty() || std::ranges::any_of(operands, [&](auto& path) {
        return is_same_file(path, host.spool_dir) || is_same_file(path, delivered);
      });
  // They are fetched first, so that a job which ends meanwhile is not missed.
  status::Running running =
      wants_running ? reports_so_far(config, *reader.filter().job) : status::Running();
  if (wants_running && !operands.empty() && !delivered.empty()) add_other_hosts(config, running);
  Visibility visibility = TRY(operands.empty() ? read_spools(config, host, reader)
                                               : read_operands(operands, host, reader));
  if (reach == Reach::host && reader.counts().wanted > 0) return visibility;
  if (operands.empty()) TRY(drop_hung_delivery(host, operands, reader));
  if (operands.empty() && !delivered.empty()) add_other_hosts(config, running);
  if (operands.empty() && reader.counts().failed_files == 0 &&
      access(delivered.c_str(), F_OK) == 0) {
    visibility = std::max(visibility, TRY(read_operands({delivered}, host, reader)));
  }
  // They are read last, since the first report of a run is the one that counts.
  TRY(reader.read_text(running.reports, "running jobs"));
  if (reader.counts().failed_files == 0) say_troubles(running);
  return visibility;
}

}  // namespace

Result<Visibility> read_sources(const Invocation& invocation, Reach reach,
                                accounting::Reader& reader) {
  Config host = host_view(invocation.config);
  if (!invocation.operands.empty()) TRY(drop_hung_delivery(host, invocation.operands, reader));
  reader.use_index(invocation.config.state_dir);
  if (reach != Reach::ended && reader.filter().job)
    return read_one_job(invocation, host, reach, reader);
  if (invocation.operands.empty()) return read_spools(invocation.config, host, reader);
  return read_operands(invocation.operands, host, reader);
}

}  // namespace pinfold::cli
