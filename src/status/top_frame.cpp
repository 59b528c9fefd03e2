#include "status/top_frame.h"

#include <algorithm>
#include <map>
#include <span>

#include "placement/zones.h"
#include "proc/host.h"
#include "terminal/figures.h"
#include "terminal/output.h"

namespace pinfold::status {
namespace {

constexpr std::string_view kJobLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr Colour kJobColours[] = {Colour::green, Colour::yellow, Colour::blue, Colour::magenta,
                                  Colour::cyan};
constexpr size_t kCoresInALine = 32;
constexpr size_t kMostNamed = 3;

template <typename Range>
std::string first_few(const Range& all, size_t count) {
  const size_t named = std::min(all.size(), kMostNamed);
  return concat(join(std::span(all).first(named), ", "),
                count > named ? concat(" and ", count - named, " more") : "");
}

class Frame {
 public:
  Frame(const Snapshot& before, const Snapshot& now, const Palette& palette)
      : before_(before), now_(now), palette_(palette) {
    for (const JobView& job : now.jobs) {
      if (job.state == "lost" || now.is_one_users) continue;
      if (job.record.grant.floats) {
        shared_ |= job.cpus;
        marks_[job.record.id] = "~";
        continue;
      }
      const size_t index = dedicated_jobs_.size();
      dedicated_jobs_.push_back(&job);
      marks_[job.record.id] =
          palette.paint(kJobColours[index % std::size(kJobColours)],
                        index < kJobLetters.size() ? kJobLetters.substr(index, 1) : "#");
    }
  }

  [[nodiscard]] std::string text() const {
    std::vector<std::string> parts{headline() + alarms(), nodes(), devices(), jobs()};
    std::erase(parts, "");
    return join(parts, "\n");
  }

 private:
  [[nodiscard]] std::string headed(Rows rows) const {
    if (rows.size() == 1) return "";
    for (std::string& title : rows.front()) title = palette_.paint(Colour::bold, title);
    return table(rows);
  }

  [[nodiscard]] std::string headline() const {
    std::vector<std::string> counts;
    for (const char* state : job::kStates) {
      const auto count = std::ranges::count(now_.jobs, state, &JobView::state);
      if (count > 0) counts.push_back(concat(count, ' ', state));
    }
    const std::string subject = now_.is_one_users ? "Your jobs" : shown_text(proc::host_name());
    return concat(palette_.paint(Colour::bold, subject), ": ", counted(now_.jobs.size(), "job"),
                  counts.empty() ? "" : ", ", join(counts, ", "), '\n');
  }

  [[nodiscard]] std::string alarms() const {
    std::vector<std::string> lines = now_.troubles();
    for (const JobView& job : now_.jobs) {
      if (job.state != "stuck" || now_.is_one_users) continue;
      std::vector<std::string> processes;
      for (const proc::Process& process : job.stuck) {
        processes.push_back(concat(process.pid, ' ', shown_text(process.command, 30),
                                   process.wchan ? " in " + shown_text(*process.wchan) : ""));
      }
      lines.push_back(concat("job ", job.record.id,
                             " is stuck: ", first_few(processes, job.processes.value_or(0))));
    }
    for (const DeviceView& view : now_.devices) {
      if (!view.reading.health) continue;
      lines.push_back(concat(shown_text(view.device.id), ": ", printable(*view.reading.health)));
    }
    if (now_.backlog && now_.backlog->undelivered() > 0) {
      lines.push_back(counted(now_.backlog->undelivered(), "undelivered report"));
    }
    if (now_.outside && !now_.outside->empty())
      lines.push_back(job::describe_outside(*now_.outside));
    if (now_.resources && !now_.resources->unowned.empty()) {
      lines.push_back(concat(total_of(now_.resources->unowned),
                             " of shared memory belongs to no job, and counts as granted"));
    }
    std::string text;
    for (const std::string& line : lines) text += palette_.paint(Colour::red, "! " + line) + '\n';
    return text;
  }

  [[nodiscard]] std::string core_mark(const CpuSet& threads) const {
    std::optional<JobId> holder;
    for (const JobView* job : dedicated_jobs_) {
      if (!job->record.grant.cpus.intersects(threads)) continue;
      if (holder) return "*";
      holder = job->record.id;
    }
    if (holder) return marks_.at(*holder);
    if (now_.resources->site.reserved_cpus.contains(threads)) return "-";
    return shared_.intersects(threads) ? "~" : ".";
  }

  [[nodiscard]] std::optional<Bytes> held_on(NodeId node) const {
    Bytes held;
    for (const JobView& job : now_.jobs) {
      const auto& by_node = job.sample.gauges.held_by_node;
      if (!by_node && job.processes > 0U) return std::nullopt;
      if (by_node && by_node->contains(node)) held += by_node->at(node);
    }
    return held;
  }

  [[nodiscard]] std::string nodes() const {
    if (!now_.resources) return "";
    const auto& [topology, site, bookings, unowned] = *now_.resources;
    Rows rows{{"NODE", "CORES", "MEMORY HELD", "GRANTED", "OF"}};
    for (const placement::Zone& zone : placement::zones_of(topology, site, bookings).zones) {
      const placement::Resource memory = zone.resource(placement::kMemoryResource);
      const Bytes whole{memory.allocatable};
      rows.push_back({concat(zone.node), "", bar(ratio(held_on(zone.node), whole), palette_),
                      concat(whole - Bytes{memory.available}), concat(whole)});
      size_t drawn = 0;
      for (const topology::Core& core : topology.cores) {
        if (core.node != zone.node) continue;
        if (drawn > 0 && drawn % kCoresInALine == 0) rows.push_back({"", ""});
        rows.back()[1] += core_mark(core.cpus);
        ++drawn;
      }
    }
    return headed(rows) +
           palette_.paint(Colour::faint,
                          "(A a job's own   * several jobs'   ~ shared   . free   - reserved)") +
           '\n';
  }

  [[nodiscard]] std::string devices() const {
    Rows rows{{"DEVICE", "BUSY", "USED", "OF", "IN NO JOB", "WATTS", "TEMP", "JOBS"}};
    for (const auto& [device, now, healthy, unattributed, jobs] : now_.devices) {
      rows.push_back({shown_text(device.id, 20), percent(ratio(now.utilization, 100)),
                      shown(now.memory_used), shown(device.memory), shown(unattributed),
                      shown(now.watts, 0), shown(now.celsius, 0), first_few(jobs, jobs.size())});
    }
    return headed(rows);
  }

  // Another host has worked it out itself.
  [[nodiscard]] std::optional<double> cpu_use(const JobView& job) const {
    return job.sample.gauges.busy ? job.sample.gauges.busy : job::busy_cpus(job, before_.jobs);
  }

  [[nodiscard]] std::string state_of(const JobView& job) const {
    std::string state = job.state;
    if (job.degraded) state += ",degraded";
    if (std::ranges::any_of(job.devices, &device::Usage::over_share)) state += ",over-share";
    if (!std::ranges::all_of(job.devices, &device::Usage::granted)) state += ",trespassing";
    return state == "running" ? state : palette_.paint(Colour::yellow, state);
  }

  [[nodiscard]] std::string jobs() const {
    Rows rows{{"", "JOB", now_.is_one_users ? "HOST" : "USER", "STATE", "CPUS", "USING", "HELD",
               "LIMIT", "GPU", "WALL", "NAME"}};
    for (const JobView& job : now_.jobs) {
      const ledger::Record& record = job.record;
      const auto mark = marks_.find(record.id);
      const auto name = record.labels.find("name");
      std::vector<std::string> gpus;
      for (const auto& [id, load] : job.sample.gpus) {
        gpus.push_back(concat(percent(ratio(load.utilization, 100)), ' ', shown(load.memory)));
      }
      rows.push_back(
          {mark == marks_.end() ? "" : mark->second,
           now_.is_one_users ? job::scheduler_id(job) : to_string(record.id),
           shown_text(now_.is_one_users ? job.host : record.user.value_or(""), 16), state_of(job),
           concat(job.cpus.size()), shown(cpu_use(job), 1), shown(job.held_memory),
           shown(record.grant.memory), gpus.empty() ? kUnknownFigure : first_few(gpus, gpus.size()),
           shown(job.wall_time),
           shown_text(name == record.labels.end() ? job.command.value_or("") : name->second, 40)});
    }
    return headed(rows);
  }

  const Snapshot& before_;
  const Snapshot& now_;
  const Palette& palette_;
  std::vector<const JobView*> dedicated_jobs_;  // the jobs that have cores of their own
  std::map<JobId, std::string> marks_;
  CpuSet shared_;
};

}  // namespace

std::string top_frame(const Snapshot& before, const Snapshot& now, const Palette& palette) {
  return Frame(before, now, palette).text();
}

}  // namespace pinfold::status
