// What slurmctld says of a job, and how that enters the job's report.
#pragma once

#include <optional>
#include <string>

#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/master/master.h"
#include "resource/description.h"

namespace pinfold::slurm {

// The answer that a step's end got. It spares later steps and the epilog a request.
struct LastAnswer {
  JobFacts facts;
  Duration asked{};  // the uptime
  // The verdict_of() the summary that slurmctld then took, unless a step has ended since.
  std::string commented;
};

[[nodiscard]] std::optional<LastAnswer> load_answer(const Directory& notes, uint32_t job);
Status save_answer(const Directory& notes, uint32_t job, const LastAnswer& answer);

// From what slurmd tells a prolog or an epilog.
[[nodiscard]] Description describe_job(const Event& event);
void add_facts(const JobFacts& facts, Description& description);
// `id` is as squeue shows it.
void set_id(const std::string& id, Description& description);
// What the user asked for, of which this node has `cpus`, and for how long the job was suspended.
void add_request(const JobFacts& facts, size_t cpus, Description& description);

// When Slurm says that the job began.
[[nodiscard]] std::optional<Timestamp> slurms_start(const Event& event,
                                                    const std::optional<JobFacts>& facts);

// Why a job is over whose end slurmctld knows of.
[[nodiscard]] job::Cause cause_of(const JobFacts& facts);

// What a summary in the AdminComment says of the end, to tell whether it still holds.
[[nodiscard]] std::string verdict_of(const report::Report& report);

}  // namespace pinfold::slurm
