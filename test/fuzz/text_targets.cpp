// What the kernel and people write.
#include <algorithm>

#include "base/id_set.h"
#include "base/text.h"
#include "base/units.h"
#include "cgroup/root.h"
#include "device/fdinfo.h"
#include "proc/mounts.h"
#include "proc/process.h"
#include "report/moments.h"
#include "resource/job_id.h"
#include "resource/request_text.h"
#include "test/fuzz/target.h"

namespace pinfold::fuzz {
namespace {

using namespace std::chrono_literals;

// The lines of /proc/PID/cgroup are among those of mountinfo, and each parser skips the other's.
void mountinfo(std::string_view input) {
  const auto mounts = proc::parse_cgroup_mounts(input);
  for (const proc::CgroupMount& mount : mounts) {
    REQUIRE(std::ranges::count(mounts, mount.point, &proc::CgroupMount::point) == 1);
  }
  for (const char* path : {"pinfold", "/sys/fs/cgroup/pinfold"}) {
    for (const auto& hierarchy : cgroup::resolve(path, mounts, proc::parse_memberships(input))) {
      REQUIRE(hierarchy.cgroup.starts_with('/'));
    }
  }
}

void status(std::string_view input) {
  if (const auto parsed = proc::parse_status(input); accepted(parsed)) {
    REQUIRE(!parsed->ns_pids.empty());
  }
  accepted(proc::parse_start_time(input));
}

// Two samples of one client.
void fdinfo(std::string_view input) {
  device::DrmCounters counters;
  Duration now = 1s;
  for (const std::string_view text : halves(input)) {
    const auto client = device::parse_fdinfo(text);
    if (!client) continue;
    for (const device::ProcessReading& reading : counters.advance({{7, *client}}, now += 1s)) {
      REQUIRE(reading.utilization.value_or(0) >= 0 && reading.utilization.value_or(0) <= 100);
    }
  }
}

void cpu_list(std::string_view input) {
  const auto cpus = CpuSet::parse(input);
  if (!accepted(cpus)) return;
  REQUIRE(CpuSet::parse(cpus->list()).or_unknown() == *cpus);
  REQUIRE(cpus->empty() == trim(input).empty());
  REQUIRE(cpus->mask().size() <= kMaxId / 64 + 1);
}

void size(std::string_view input) {
  const auto parsed = parse_size(input);
  if (!accepted(parsed)) return;
  REQUIRE(parsed->count <= INT64_MAX);
  REQUIRE((parsed->count > 0) == (input.find_first_of("123456789") != input.npos));
  REQUIRE(parse_size(std::to_string(parsed->count)).or_unknown() == *parsed);
  REQUIRE(!to_string(*parsed).empty());
}

void duration(std::string_view input) {
  const auto parsed = parse_duration(input);
  if (!accepted(parsed)) return;
  REQUIRE((*parsed > 0s) == (input.find_first_of("123456789") != input.npos));
  REQUIRE(*parsed >= 0s && *parsed < 101 * 365 * 24h);
  REQUIRE(!format_duration(*parsed).empty());
}

void moment(std::string_view input) {
  const auto parsed = accounting::parse_moment(input, Timestamp(56 * 365 * 24h));
  if (accepted(parsed)) REQUIRE(accounting::parse_moment(*parsed, {}).or_unknown() == *parsed);
}

void request(std::string_view input) {
  if (const auto id = JobId::parse(input); accepted(id)) {
    REQUIRE(JobId::parse(to_string(*id)).or_unknown() == *id);
  }
  accepted(parse_bytes_by_node(input));
  Request asked;
  if (accepted(add_huge_pages(asked, input))) REQUIRE(asked.huge_pages.begin()->first.count > 0);
  if (accepted(add_devices(asked, input))) REQUIRE(asked.devices.begin()->second > 0);
  if (accepted(add_label(asked, input))) REQUIRE(printable(input) == input);
}

void command_line(std::string_view input) {
  const size_t limit = input.empty() ? 0 : static_cast<unsigned char>(input.front());
  const std::string tamed = printable(input, limit);
  REQUIRE(tamed.size() <= limit);
  REQUIRE(printable(tamed, limit) == tamed);
  REQUIRE(
      std::ranges::none_of(tamed, [](unsigned char byte) { return byte < ' ' || byte == 127; }));
}

}  // namespace

std::vector<Target> text_targets() {
  return {
      {"mountinfo",
       mountinfo,
       {"30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n0::/a/b\n",
        "31 24 0:27 /sub /my\\040cg rw - cgroup none rw,cpu,cpuacct\n"
        "32 24 0:28 / /dev/cpuset ro - cpuset none rw,cpuset,noprefix\n"
        "33 24 0:29 / /dev/cpuset rw - tmpfs none rw\n4:cpu,cpuacct:/sub/x\n"}},
      {"status",
       status,
       {"Name:\ta b\nState:\tS (sleeping)\nTgid:\t902\nUid:\t7\t7\t7\t7\nNStgid:\t902\t40\t7\n"
        "NSpid:\t903\t41\t8\n",
        "9 (a) b) Z 1 9 9 0 -1 4194560 1 0 0 0 2 3 0 0 20 0 2 0 5150 0 0\n"}},
      {"fdinfo",
       fdinfo,
       {"drm-pdev:\t0000:03:00.0\ndrm-client-id:\t4\ndrm-engine-gfx:\t5 ns\n"
        "drm-engine-capacity-gfx:\t2\ndrm-memory-vram:\t8 KiB\ndrm-resident-gtt:\t1 MiB\n--\n"
        "drm-pdev:\t0000:03:00.0\ndrm-client-id:\t4\ndrm-engine-gfx:\t900000000 ns\n",
        "drm-client-id: 1\ndrm-cycles-rcs: 1\ndrm-total-cycles-rcs: 9\ndrm-total-system: 4096\n--\n"
        "drm-client-id: 1\ndrm-cycles-rcs: 5\ndrm-total-cycles-rcs: 19\n"}},
      {"cpu_list", cpu_list, {"0-3,8\n", "63-129, 1024"}},
      {"size", size, {"4096", "1.5GiB", "0.001k", "8191P"}},
      {"duration", duration, {"90", "250ms", "1d12h", "1:30:00.5"}},
      {"moment", moment, {"2026-01-05", "2026-01-05T09:00:00.250+01:00", "7d"}},
      {"request", request, {"42.7", "0=1G,8=2G", "2M=64M", "fpga=1"}},
      {"command_line", command_line, {"@sleep \033[1m\n\xc3\xa9\xe2\x80\xae\xf0\x9f\x90\x91\xff"}},
  };
}

}  // namespace pinfold::fuzz
