// Only slurmd can say what its numbers stand for, since it may have detected the GPUs by itself.
// `slurmd -G` detects them all over again and disturbs each running step, so its answer is kept in
// <state_dir>/slurm/gpus for as long as the same slurmd runs with the same gres.conf.
#include "execd_plugin/slurm/helper/gpus.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/log.h"
#include "base/seal.h"
#include "base/text.h"
#include "device/inventory.h"
#include "execd_plugin/slurm/slurmd.h"
#include "hook/hook.h"

namespace pinfold::slurm {
namespace {

using GpuFiles = std::vector<std::vector<std::string>>;

constexpr const char* kGpuCache = "gpus";
constexpr Format kGpuCacheFormat{"slurm-gpus", 1};

// With auth/slurm it insists on a key, and looks for one only beside slurm.conf. A configless node
// keeps its key elsewhere. `slurmd -G` talks to nobody, so any key will do.
Result<hook::Outcome> run_with_any_key(hook::Call call, const Directory& notes) {
  std::string key(64, '\0');
  if (getentropy(key.data(), key.size()) != 0) return os_error("make a key for 'slurmd -G'");
  const std::string name = concat("key.", getpid());
  TRY(notes.replace(name, key, 0600));
  call.environment.push_back("SLURM_SACK_KEY=" + notes.path_of(name));
  Result<hook::Outcome> outcome = hook::run(call);
  TRY(notes.remove_file(name));
  return outcome;
}

Result<GpuFiles> ask_slurmd(const Event& event, const Directory& notes,
                            const std::optional<Slurmd>& running) {
  // Without this variable, and with auth/slurm, it takes the running slurmd's socket for itself.
  hook::Call call{.command = {event.slurmd, "-G", "-N", event.node},
                  .environment = {"SLURM_CONFIG_FETCH=1"},
                  .timeout = std::chrono::minutes(2)};
  if (!event.slurm_conf.empty()) call.environment.push_back("SLURM_CONF=" + event.slurm_conf);
  if (running) {
    if (const auto path = running->variable("LD_LIBRARY_PATH")) {
      call.environment.push_back("LD_LIBRARY_PATH=" + *path);
    }
    // Such a node is in no slurm.conf.
    if (running->options.is_dynamic) call.command.emplace_back("-Z");
    if (!running->options.node_conf.empty()) {
      call.command.push_back("--conf=" + running->options.node_conf);
    }
  }
  // The socket is a sign of auth/slurm, and spares slurmd's log the error of a first try.
  const bool needs_key = access("/run/slurm/sack.socket", F_OK) == 0;
  hook::Outcome outcome = TRY(needs_key ? run_with_any_key(call, notes) : hook::run(call));
  if (!outcome.succeeded() && outcome.errors.find("slurm.key") != std::string::npos) {
    outcome = TRY(run_with_any_key(call, notes));
  }
  if (!outcome.succeeded()) return hook::failure(call, outcome);
  return parse_gpu_files(outcome.output + outcome.errors);
}

// Before 23.11, slurmd reads gres.conf again without a restart.
std::string cache_key(const job::Host& host, const Event& event, const proc::Identity& slurmd) {
  struct stat gres {};
  stat(concat(parent_path(event.slurm_conf), "/gres.conf").c_str(), &gres);
  return concat(slurmd.pid, ':', slurmd.start_time, ':', host.boot_id(), ':', event.node, ':',
                gres.st_ctim.tv_sec, '.', gres.st_ctim.tv_nsec);
}

// The payload is the key, and then a word of files for each GPU.
std::optional<GpuFiles> load_gpus(const job::Host& host, const Event& event,
                                  const Directory& notes) {
  const std::string text = notes.read(kGpuCache).value_or("");
  const std::vector<std::string_view> parts = words(unseal(kGpuCacheFormat, text).value_or(""));
  if (parts.empty()) return std::nullopt;
  const auto slurmd = proc::identify(parse_integer<pid_t>(split(parts[0], ':')[0]).value_or(0));
  if (!slurmd || cache_key(host, event, *slurmd) != parts[0]) return std::nullopt;
  GpuFiles gpus;
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::vector<std::string_view> files = split(parts[i], ',');
    gpus.emplace_back(files.begin(), files.end());
  }
  return gpus;
}

Result<GpuFiles> list_gpus_anew(const job::Host& host, const Event& event, const Directory& notes) {
  std::optional<Slurmd> running = find_slurmd(event.node);
  // Its variables go to a program of root's, so it must be the very slurmd that we run.
  char program[PATH_MAX];
  if (running &&
      (realpath(event.slurmd.c_str(), program) == nullptr || running->program != program))
    running.reset();
  std::string payload = running ? cache_key(host, event, running->identity) : "";
  const GpuFiles gpus = TRY(ask_slurmd(event, notes, running));
  if (!running) return gpus;
  for (const std::vector<std::string>& files : gpus) payload += concat(' ', join(files, ","));
  log::if_failed(notes.replace(kGpuCache, seal(kGpuCacheFormat, payload), 0600),
                 "the next GPU job asks slurmd again");
  return gpus;
}

Result<std::string> identify_gpu(std::string_view number, const GpuFiles& gpus,
                                 const std::vector<Device>& devices) {
  const auto index = parse_integer<size_t>(number);
  if (!index || *index >= gpus.size()) {
    return Error{concat("'slurmd -G' lists no GPU ", printable(number)),
                 "give each GPU a File in gres.conf", ENODEV};
  }
  std::vector<DeviceNumber> files;
  for (const std::string& path : gpus[*index]) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return os_error("find Slurm's GPU", path);
    files.push_back({major(status.st_rdev), minor(status.st_rdev)});
  }
  if (const Device* device = device_with(devices, files)) return device->id;
  return Error{
      concat("Slurm's GPU ", join(gpus[*index], ","), " is not a working device of this host"),
      "fix its driver, or name it under [devices] in pinfold.toml", ENODEV};
}

Status identify_gpus(std::string_view numbers, const GpuFiles& gpus,
                     const std::vector<Device>& devices, Note& note) {
  note.gpus.clear();
  Status status;
  for (const std::string_view number : split(numbers, ',')) {
    const auto id = identify_gpu(number, gpus, devices);
    if (id) note.gpus.emplace(number, *id);
    if (!id) status = id.error();
  }
  return status;
}

}  // namespace

Status note_gpus(const job::Host& host, const Event& event, std::string_view numbers, Note& note) {
  if (numbers.empty()) return {};
  const Config& config = host.config();
  const auto devices = TRY(device::inventory(config.devices, config.state_dir, device::Retry::yes));
  const Directory notes = TRY(notes_of(host));
  const std::optional<GpuFiles> known = load_gpus(host, event, notes);
  if (known && identify_gpus(numbers, *known, devices, note)) return {};
  return identify_gpus(numbers, TRY(list_gpus_anew(host, event, notes)), devices, note);
}

}  // namespace pinfold::slurm
