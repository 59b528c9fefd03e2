// pinfold-agent: sweeps for dead jobs, remembers what the GPUs did, and answers over HTTP.
// No job depends on it, so it can be stopped or killed at any moment.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "agent/listeners.h"
#include "agent/routes.h"
#include "agent/scraper.h"
#include "base/log.h"
#include "base/text.h"
#include "job/lifecycle.h"
#include "log/syslog.h"
#include "options/dispatch.h"
#include "proc/oom_score.h"

namespace pinfold::agent {
namespace {

constexpr std::chrono::minutes kSweepEvery{1};

[[noreturn]] void sweep_for_ever(const Config& config) {
  while (true) {
    if (const auto host = job::Host::open(config)) {
      job::recover_and_log(**host);
    } else {
      log::error("cannot look for dead jobs: " + host.error().text());
    }
    std::this_thread::sleep_for(kSweepEvery);
  }
}

Status listen_and_serve(const Config& config, Recorder& recorder, OtherHosts& others,
                        StoredReports& reports, Scraper& scraper) {
  const SocketPath path = TRY(SocketPath::claim(config.agent_socket));
  std::vector<Service> services;
  if (!config.metrics_address.empty()) {
    services.push_back(
        {.listener = TRY(listen_on_tcp(config.metrics_address)),
         .handler = [&](const Peer&, const std::string& target) { return scraper.answer(target); },
         .most_connections = 64,
         .most_of_one_client = 16});
  }
  services.push_back({.listener = TRY(path.listen()),
                      .handler =
                          [&](const Peer& peer, const std::string& target) {
                            return answer(config, recorder, others, reports, peer, target);
                          },
                      .most_connections = 512,
                      .most_of_one_client = 128});
  TRY(serve(services, [&] {
    log::info(concat("listening on ", config.agent_socket,
                     config.metrics_address.empty() ? "" : " and ", config.metrics_address));
    std::thread([&] { sweep_for_ever(config); }).detach();
    std::thread([&] { recorder.run(config); }).detach();
    std::thread([&] { share_running_jobs(config); }).detach();
    std::thread([&] { reports.keep_index_warm(); }).detach();
  }));
  return path.remove();
}

[[noreturn]] void quit(const Status& outcome) {
  if (!outcome) log::error(outcome.error().text());
  // Other threads are still at work, and what they do is safe to cut short.
  _exit(outcome ? 0 : cli::kExitFailure);
}

[[noreturn]] void run(cli::Arguments arguments) {
  cli::Parser parser(
      {"pinfold-agent [OPTION]...",
       "Finishes the jobs whose owner has died, every minute, and serves jobs, pid maps,\n"
       "zones and devices over HTTP on the Unix socket that agent_socket names.\n"
       "With metrics_address set, it also serves /metrics there.",
       {"systemctl enable --now pinfold-agent",
        "curl --unix-socket \"$(pinfold config agent_socket)\" http://localhost/v1/jobs"}});
  const auto invocation = parser.parse(arguments);
  if (!invocation) quit(invocation.error());
  Recorder recorder;
  Scraper scraper(invocation->config, recorder);
  OtherHosts others(invocation->config);
  StoredReports reports(invocation->config);
  quit(listen_and_serve(invocation->config, recorder, others, reports, scraper));
}

}  // namespace
}  // namespace pinfold::agent

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  // A huge page for each thread's stack and heap would be several times all that we hold.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  pinfold::proc::become_last_oom_victim();
  pinfold::log::to_syslog_and_stderr();
  pinfold::agent::run({argv, static_cast<size_t>(argc)});
}
