// The execution daemon's side of the C interface.
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/install_paths.h"
#include "base/text.h"
#include "execd_plugin/capi/boundary.h"
#include "execd_plugin/capi/translate.h"

using namespace pinfold;
using namespace pinfold::capi;

namespace {

// Before anything is done, so that no answer is lost to a bad argument.
Status prepare_answer(pinfold_usage* usage, char** json) {
  if (json != nullptr) *json = nullptr;
  if (usage == nullptr) return {};
  TRY(check_size(usage, kLayout<pinfold_usage>));
  write_struct(usage_so_far({}), usage);
  return {};
}

}  // namespace

const char* pinfold_version() {
  return kVersion;
}

int pinfold_open(const char* config_file, pinfold_host** host, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    TRY(check_given(host, "the place for the pinfold_host"));
    *host = nullptr;
    auto opened = std::make_unique<pinfold_host>();
    opened->config = TRY(load_config(config_file == nullptr ? "" : config_file));
    TRY(open_host(opened.get()));
    *host = opened.release();
    return {};
  });
}

void pinfold_close(pinfold_host* host) {
  delete host;
}

int pinfold_start(const pinfold_host* host, const pinfold_request* request, pinfold_job* job,
                  pinfold_error* error) {
  return guard(error, [&]() -> Status {
    const JobId id = TRY(id_of(TRY(read_struct(job))));
    const job::Launch launch = TRY(launch_of(TRY(read_struct(request)), id));
    const auto opened = TRY(open_host(host));
    const job::Run started = TRY(job::Run::start(*opened, launch));
    job->run_id[started.run_id().copy(job->run_id, sizeof job->run_id - 1)] = '\0';
    return {};
  });
}

int pinfold_sample(const pinfold_host* host, const pinfold_job* job, pinfold_usage* usage,
                   char** json, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    TRY(prepare_answer(usage, json));
    const OpenRun opened = TRY(open_run(host, job));
    if (usage != nullptr) write_struct(usage_so_far(opened.run.report_so_far()), usage);
    if (json != nullptr) *json = TRY(hand_over(opened.run.status_json()));
    return {};
  });
}

int pinfold_suspend(const pinfold_host* host, const pinfold_job* job, pinfold_error* error) {
  return guard(error, [&]() -> Status { return TRY(open_run(host, job)).run.suspend(); });
}

int pinfold_resume(const pinfold_host* host, const pinfold_job* job, pinfold_error* error) {
  return guard(error, [&]() -> Status { return TRY(open_run(host, job)).run.resume(); });
}

int pinfold_kill(const pinfold_host* host, const pinfold_job* job, int signal_number,
                 pinfold_error* error) {
  return guard(error, [&]() -> Status {
    if (signal_number < 1 || signal_number >= NSIG) {
      return Error{concat("there is no signal ", signal_number), "see signal(7)", EINVAL};
    }
    return TRY(open_run(host, job)).run.send_signal(signal_number);
  });
}

int pinfold_adopt(const pinfold_host* host, const pinfold_job* job, pid_t pid,
                  pinfold_error* error) {
  return guard(error, [&]() -> Status { return TRY(open_run(host, job)).run.adopt(pid); });
}

int pinfold_finish(const pinfold_host* host, const pinfold_job* job, pinfold_usage* usage,
                   char** json, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    TRY(prepare_answer(usage, json));
    auto opened = open_run(host, job);
    if (!opened) return opened.failed_as(ErrorKind::gone) ? Status() : opened.error();
    const job::Ending ending = opened->run.finish();
    if (usage != nullptr) write_struct(usage_at_end(ending.report), usage);
    if (json != nullptr && ending.report) *json = TRY(hand_over(report::encode(*ending.report)));
    return ending.trouble ? Status(*ending.trouble) : Status();
  });
}

int pinfold_recover(const pinfold_host* host, uint64_t* lost, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    if (lost != nullptr) *lost = 0;
    const auto opened = TRY(open_host(host));
    TRY(opened->check_caller_is_in_no_job());
    const job::Recovery recovery = TRY(job::recover(*opened));
    if (lost != nullptr) *lost = recovery.lost.size();
    return recovery.troubles.empty() ? Status() : recovery.troubles.front();
  });
}

void pinfold_free(char* json) {
  std::free(json);
}
