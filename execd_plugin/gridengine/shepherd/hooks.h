// Standing between execd and its sge_shepherd, which runs inside the job's cgroup.
#pragma once

#include <optional>

#include "execd_plugin/gridengine/execd_log.h"
#include "execd_plugin/gridengine/request.h"
#include "execd_plugin/gridengine/shepherd/accountant.h"
#include "execd_plugin/gridengine/spool.h"
#include "job/lifecycle.h"
#include "shepherd/hooks.h"

namespace pinfold::gridengine {

class Hooks : public shepherd::Hooks {
 public:
  Hooks(job::Run& run, const Config& config, const Spool& spool, const TaskSpec& spec,
        Accountant& accountant)
      : run_(run),
        term_grace_(config.term_grace),
        spool_(spool),
        spec_(spec),
        accountant_(accountant),
        log_(spool, spec.name.job_directory) {}
  Hooks(const Hooks&) = delete;
  Hooks& operator=(const Hooks&) = delete;
  ~Hooks() override { restore_config(); }

  // Before sge_shepherd starts: gives the task its variables, and hides the binding.
  Status prepare(const std::optional<CpuSet>& cpus);

  Duration poll(pid_t task) override;
  void on_signal(int signal) override;
  // sge_shepherd writes this file between the job and its pe_stop and epilog.
  [[nodiscard]] bool is_winding_down() const override { return spool_.has("usage"); }
  Exit conclude(const Exit& own) override;

  // After conclude(): how sge_shepherd ended.
  [[nodiscard]] const Exit& own_exit() const { return own_exit_; }

 private:
  void restore_config();
  void note_for_report(int meaning);
  Duration take_over_pid_file();
  Duration freeze_when_due(pid_t task);
  Duration kill_when_due(pid_t task);
  void await_other_tasks();

  job::Run& run_;
  Duration term_grace_;
  const Spool& spool_;
  const TaskSpec& spec_;
  Accountant& accountant_;
  ExecdLog log_;
  bool binding_hidden_ = false;
  bool has_pid_file_ = false;
  Duration pause_ = std::chrono::milliseconds(10);
  bool suspended_ = false;
  std::optional<Duration> freeze_at_;
  std::optional<Duration> kill_at_;
  Exit own_exit_;
};

}  // namespace pinfold::gridengine
