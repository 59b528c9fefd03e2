// What Pinfold stores. These targets put the checksums right, or no change would get past them.
#include <fcntl.h>

#include "base/seal.h"
#include "base/text.h"
#include "ledger/ledger.h"
#include "report/report.h"
#include "test/fuzz/target.h"
#include "test/unit/scratch_directory.h"
#include "topology/compact.h"

namespace pinfold::fuzz {
namespace {

const ledger::Store& scratch_store() {
  static const ScratchDirectory directory;
  static const ledger::Store store = [] {
    auto opened = ledger::Store::open(directory.path());
    REQUIRE(opened);
    opened->boot_id = "b";
    return std::move(*opened);
  }();
  return store;
}

// Writes `text`, in which each line of "KIND {..." is sealed and any other is left as damage.
void write_sealed(const Directory& directory, const std::string& name, std::string_view text) {
  std::string content;
  for (const std::string_view line : split(text, '\n')) {
    const size_t space = line.find(" {");
    content += space == line.npos ? std::string(line)
                                  : seal({line.substr(0, space), 1}, line.substr(space + 1));
  }
  REQUIRE(directory.remove_file(name));
  const auto file = directory.open_file(name, O_WRONLY | O_CREAT);
  REQUIRE(file && write_all(file->get(), content, name));
}

// Whatever the file held, a job that can be opened can be saved, and is then found as it was.
void journal(std::string_view input) {
  const ledger::Store& store = scratch_store();
  write_sealed(store.jobs, "1.1", input);
  auto opened = ledger::Journal::open(store, {1, 1});
  if (!opened) return;
  REQUIRE(ledger::decode_record(ledger::encode(opened->record())));
  const auto lock = opened->lock();
  opened->progress().tasks.unnamed = 77;
  REQUIRE(lock && opened->save());
  const auto again = ledger::Journal::open(store, {1, 1});
  REQUIRE(again && again->progress().tasks.unnamed == 77);
  REQUIRE(again->progress().stage == opened->progress().stage);
}

// The same for a ledger that passes for sound.
void sums(std::string_view input) {
  const ledger::Store& store = scratch_store();
  write_sealed(store.top, "ledger", input);
  Bookings bookings;
  for (const bool first : {true, false}) {
    auto locked = ledger::Ledger::lock(store);
    REQUIRE(locked && (first || (locked->is_valid() && locked->bookings() == bookings)));
    if (!locked->is_valid()) return;
    bookings = locked->bookings();
    REQUIRE(locked->begin_change());
    locked->commit();
  }
}

void frame(std::string_view input) {
  if (const auto payload = unseal({"job", 1}, input)) REQUIRE(payload->find('\n') == input.npos);
  const std::string_view line = input.substr(0, input.find('\n'));
  const std::string sealed = seal({"job", 1}, line);
  REQUIRE(unseal({"job", 1}, sealed).or_unknown() == line);
}

void topology_cache(std::string_view input) {
  const auto machine = topology::from_compact(input);
  if (!machine) return;
  const std::string compact = topology::to_compact(*machine);
  const auto again = topology::from_compact(compact);
  REQUIRE(again && topology::to_compact(*again) == compact);
  REQUIRE(machine->cpus().size() >= machine->cores.size());
}

void spooled_report(std::string_view input) {
  const auto decoded = report::decode(input);
  if (!decoded) return;
  const std::string line = report::encode(*decoded);
  REQUIRE(line.find('\n') == line.npos && report::decode(line));
}

constexpr std::string_view kGrant =
    R"("grant":{"cpus":"0-3","mems":"0","memory_bytes":4096,"memory_by_node":{"0":4096},)"
    R"("devices":["GPU-a"],"class":"dedicated","huge_pages":{"2097152":{"0":2097152}},"pids":9})";
constexpr std::string_view kUsage =
    R"("cpu":{"user_seconds":1.5,"system_seconds":0.25},"memory":{"peak_bytes":9,"oom_kills":1})";

}  // namespace

std::vector<Target> stored_targets() {
  return {
      {"journal",
       journal,
       {concat(
           R"(job {"job":1,"task":1,"run_id":"6f","boot_id":"b","uid":7,"started":1767603600.5,)"
           R"("time_limit":60,"owner_process":[9,5150],"labels":{"a":"b"},"root":{"origin":)"
           R"("caller","hierarchies":[{"v2":true,"directory":"/c","cgroup":"/p",)"
           R"("controllers":"cpu pids"}]},)",
           kGrant,
           "}\n"
           R"(progress {"stage":"running","tasks":1,"bindings":{"9":"1"},"monitor":[8,1]})"
           "\n"
           R"(progress {"stage":"ending","exit":{"code":3},"rogues":[{"pid":5,"ns_pids":[5],)"
           R"("command":"x"}],"usage":{)",
           kUsage, "}}\nprogress 1 ab")}},
      {"ledger",
       sums,
       {R"(ledger {"boot_id":"b","bookings":{"dedicated_cpus":["0-3","1"],"whole_nodes":["8"],)"
        R"("memory":{"0":4096},"huge_pages":{"2097152":{"0":2097152}},"whole_devices":{"a":1},)"
        R"("device_shares":{"b":5},"shared_jobs":{"":2}},"reaches":{"shared/":"4-7/0"}})"}},
      {"seal", frame, {seal({"job", 1}, "{}"), seal({"job", 2}, "")}},
      {"topology_cache",
       topology_cache,
       {"2 2 0 8388608 0 1 2097152 4194304 10 20 8 4096 1 0 20 10 0 0 0 0 2 0 4 8 1 1 0 1 1"}},
      {"report",
       spooled_report,
       {concat(R"({"schema":1,"job":42,"task":1,"run_id":"6f","host":"n","uid":7,"ended":"2026",)"
               R"("wall_seconds":60.0,"exit":{"code":0,"signal":null,"reason":"oom"},"rogues":{)"
               R"("count":1,"processes":[{"pid":9,"ns_pids":[9],"command":"x"}],"stuck":[]},)"
               R"("devices":[{"id":"GPU-a","mean_utilization_percent":71.5,"processes":[]}],)",
               kUsage, ',', kGrant, '}')}},
  };
}

}  // namespace pinfold::fuzz
