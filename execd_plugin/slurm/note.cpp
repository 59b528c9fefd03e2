#include "execd_plugin/slurm/note.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/json.h"
#include "base/seal.h"
#include "base/text.h"

namespace pinfold::slurm {
namespace {

constexpr Format kNoteFormat{"slurm-job", 1};
constexpr const char* kInstalled = "installed";

}  // namespace

static void to_json(Json& json, const Note& note) {
  json["boot_id"] = note.boot_id;
  json["slurm_conf"] = note.slurm_conf;
  json["node"] = note.node;
  json["uid"] = note.uid;
  json["gpus"] = note.gpus;
  json["lacks_gpus"] = note.lacks_gpus;
  json["counts_real_cores"] = note.counts_real_cores;
  json["extern_step"] = note.extern_step;
  json["origin"] = note.origin;
  json["labels"] = note.labels;
  json["threads"] = note.threads;
  if (note.since) json["since"] = note.since->time_since_epoch();
  json["is_first_node"] = note.is_first_node;
  json["has_script"] = note.has_script;
}

static void from_json(const Json& json, Note& note) {
  json.at("boot_id").get_to(note.boot_id);
  json.at("slurm_conf").get_to(note.slurm_conf);
  json.at("node").get_to(note.node);
  json.at("uid").get_to(note.uid);
  json.at("gpus").get_to(note.gpus);
  json.at("lacks_gpus").get_to(note.lacks_gpus);
  read_member(json, "counts_real_cores", note.counts_real_cores);
  read_member(json, "extern_step", note.extern_step);
  read_member(json, "origin", note.origin);
  json.at("labels").get_to(note.labels);
  json.at("threads").get_to(note.threads);
  if (const Json* since = find_member(json, "since"))
    note.since = Timestamp(since->get<Duration>());
  json.at("is_first_node").get_to(note.is_first_node);
  json.at("has_script").get_to(note.has_script);
}

Result<Directory> notes_of(const job::Host& host) {
  return host.adapter_directory(kScheduler);
}

job::JobKey key_of(const Directory& notes, uint32_t job) {
  return {{.job = job}, kScheduler, notes.path_of(concat(job))};
}

Origin origin_of(const Note& note, uint32_t job) {
  if (note.origin) return *note.origin;
  const auto task = note.labels.find("array_task");
  return {.scheduler = kScheduler, .id = task == note.labels.end() ? concat(job) : task->second};
}

Status save_note(const Directory& notes, uint32_t job, const Note& note) {
  return notes.replace(concat(job), seal(kNoteFormat, dump(note)), 0600);
}

std::string file_of(uint32_t job, Mark mark) {
  // In the order of Mark.
  constexpr const char* kNames[] = {"began", "script", "facts", "relay", "unrun"};
  return concat(job, '.', kNames[static_cast<size_t>(mark)]);
}

Status set_mark(const Directory& notes, uint32_t job, Mark mark) {
  TRY(notes.open_file(file_of(job, mark), O_WRONLY | O_CREAT));
  return {};
}

Status forget_job(const Directory& notes, uint32_t job) {
  for (const Mark mark : {Mark::began, Mark::script, Mark::facts, Mark::relay, Mark::unrun}) {
    TRY(notes.remove_file(file_of(job, mark)));
  }
  return notes.remove_file(concat(job));
}

bool has_script_here(const Directory& notes, uint32_t job, const Note& note) {
  return note.has_script || notes.has(file_of(job, Mark::script));
}

Status note_install(const Directory& notes) {
  TRY(notes.open_file(kInstalled, O_WRONLY | O_CREAT));
  return {};
}

std::optional<Timestamp> time_of_install(const Directory& notes) {
  struct stat status {};
  if (fstatat(notes.fd(), kInstalled, &status, 0) != 0) return std::nullopt;
  return std::chrono::system_clock::from_time_t(status.st_mtime);
}

Status note_refusal(const job::Host& host, uint32_t job) {
  return TRY(notes_of(host)).replace(concat(kRefusalPrefix, job), "", 0600);
}

Result<Note> load_note(const Directory& notes, uint32_t job) {
  const std::string text = TRY(notes.read(concat(job)));
  const auto payload = unseal(kNoteFormat, text);
  auto note = payload ? decode<Note>(*payload) : payload.error();
  if (note) return note;
  return note.error().during(notes.path_of(concat(job))).with_remedy("submit the job again");
}

}  // namespace pinfold::slurm
