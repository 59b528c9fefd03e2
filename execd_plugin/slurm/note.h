// What the prolog learns of a job, kept for its steps and its epilog in <state_dir>/slurm/<job>.
//
// A step knows nothing of the job's GPUs that its user could not have forged, and the prolog knows
// nothing of its cores and memory. The file is also the job's owner: without it, the job is lost.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/directory.h"
#include "base/result.h"
#include "execd_plugin/slurm/dialect.h"
#include "job/lifecycle.h"
#include "resource/request.h"

namespace pinfold::slurm {

inline constexpr const char* kScheduler = "slurm";

struct Note {
  std::string boot_id;
  std::string slurm_conf;
  std::string node;
  uid_t uid = 0;
  GpuIds gpus;
  bool lacks_gpus = false;  // Slurm granted more than those

  bool counts_real_cores = false;
  std::optional<pid_t> extern_step;  // its slurmstepd, where that has run the prolog

  std::optional<Origin> origin;  // unset in a note of release 0.1.0

  // As far as slurmd or slurmctld has said.
  Labels labels;
  std::optional<unsigned> threads;  // in each core
  std::optional<Timestamp> since;   // when the job was given this node
  bool is_first_node = true;
  bool has_script = false;  // on this node; only release 0.1.0 sets it
};

Result<Directory> notes_of(const job::Host& host);
[[nodiscard]] job::JobKey key_of(const Directory& notes, uint32_t job);
[[nodiscard]] Origin origin_of(const Note& note, uint32_t job);

Status save_note(const Directory& notes, uint32_t job, const Note& note);
// ENOENT for a job whose prolog ran without Pinfold.
Result<Note> load_note(const Directory& notes, uint32_t job);

// What the job's steps have to tell later ones and the epilog is in files beside the note.
enum class Mark {
  began,   // the job has started on this node
  script,  // its script runs here
  facts,   // slurmctld's last answer
  relay,   // a socket, where its steps must go through its attendant
  unrun,   // the launch of its latest step failed
};
[[nodiscard]] std::string file_of(uint32_t job, Mark mark);
Status set_mark(const Directory& notes, uint32_t job, Mark mark);
// Removes the note and those files.
Status forget_job(const Directory& notes, uint32_t job);
[[nodiscard]] bool has_script_here(const Directory& notes, uint32_t job, const Note& note);

// When slurmd first started with the plugin. It is the time of an empty file.
Status note_install(const Directory& notes);
[[nodiscard]] std::optional<Timestamp> time_of_install(const Directory& notes);

// An empty file, <state_dir>/slurm/refused.<job>, stands for a prolog that failed in the extern
// step. slurmd starts the job's script all the same, a moment before the job is requeued.
inline constexpr std::string_view kRefusalPrefix = "refused.";
Status note_refusal(const job::Host& host, uint32_t job);

}  // namespace pinfold::slurm
