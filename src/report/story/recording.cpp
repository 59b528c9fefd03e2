#include "report/story/recording.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "report/moments.h"
#include "report/read/whole.h"

namespace pinfold::story {
namespace {

using report::Report;

// In a shorter run, a minute is too coarse.
constexpr double kLongRunSeconds = 1800;

std::string local_time(Timestamp start, double later, const char* form) {
  const time_t moment =
      std::chrono::system_clock::to_time_t(start) +
      static_cast<time_t>(seconds(start.time_since_epoch() % std::chrono::seconds(1)) + later);
  tm parts{};
  tzset();
  localtime_r(&moment, &parts);
  char text[64];
  return {text, strftime(text, sizeof text, form, &parts)};
}

Steps steps_of(const Curve& curve, const Report& report, const Timeline& timeline, double start) {
  const double interval = seconds(timeline.interval);
  const auto edge = [&](size_t i) { return start + seconds(timeline.start) + i * interval; };
  Steps steps;
  for (size_t i = 0; i < curve.size(); ++i) {
    const std::optional<double>& value = curve[i];
    if (!value) continue;
    Step step{edge(i), edge(i + 1), *value};
    // The timeline of a lost job can stop long before the job's end.
    const double end = report.wall_time ? start + seconds(*report.wall_time) : step.to;
    if (i + 1 == curve.size() && end > step.from && end < step.to + interval) step.to = end;
    steps.push_back(step);
  }
  return steps;
}

const device::Usage* find_device(const Report& host, const std::string& id) {
  const auto found = std::ranges::find(host.devices, id, &device::Usage::id);
  return found == host.devices.end() ? nullptr : &*found;
}

HostRecording record_host(const accounting::Run& run, const Report& report, double start) {
  HostRecording host{&report, printable(report.node(), 64), start};
  if (!report.timeline) return host;
  const Timeline& timeline = *report.timeline;
  const auto steps = [&](const Curve& curve) { return steps_of(curve, report, timeline, start); };
  host.cpus = steps(timeline.cpus);
  host.held = steps(timeline.held);
  host.read = steps(timeline.read);
  host.written = steps(timeline.written);
  host.cpu_stall = steps(timeline.cpu_stall);
  host.memory_stall = steps(timeline.memory_stall);
  host.io_stall = steps(timeline.io_stall);
  for (const GpuTimeline& gpu : timeline.gpus) {
    host.gpus.push_back({gpu_name(run, report, gpu.id), steps(gpu.utilization), steps(gpu.memory)});
    if (const device::Usage* device = find_device(report, gpu.id))
      host.gpus.back().capacity = device->share ? device->share : device->capacity;
  }
  std::ranges::stable_sort(host.gpus, {}, [](const GpuRecording& gpu) {
    return std::pair(gpu.name.size(), gpu.name);  // GPU 2 comes before GPU 10
  });
  return host;
}

}  // namespace

std::string gpu_name(const accounting::Run& run, const Report& host, const std::string& id) {
  const device::Usage* device = find_device(host, id);
  return concat(printable(device != nullptr && device->number ? "GPU " + *device->number : id, 64),
                run.size() > 1 ? " on " + printable(host.node(), 64) : "");
}

std::string Recording::clock(double at) const {
  if (!start) return amount(at, Unit::seconds) + " after the start";
  const bool has_one_day = local_time(*start, 0, "%F") == local_time(*start, length, "%F");
  return concat(has_one_day ? "" : local_time(*start, at, "%F "),
                local_time(*start, at, length < kLongRunSeconds ? "%T %Z" : "%R %Z"));
}

std::string Recording::on(const HostRecording& host) const {
  return hosts.size() > 1 || !has_all_hosts ? " on " + host.name : "";
}

Recording recording_of(const accounting::Run& run) {
  const accounting::Whole whole = accounting::whole_of(run);
  const auto start_of = [](const Report& report) {
    return accounting::parse_timestamp(report.started.value_or(""));
  };
  Recording all{.suspended = seconds(whole.suspended),
                .running = std::ranges::any_of(run, &Report::running),
                .has_all_hosts = whole.host_count == run.size()};
  for (const Report& report : run) {
    if (const auto start = start_of(report))
      all.start = std::min(all.start.value_or(*start), *start);
  }
  for (const Report& report : run) {
    const auto own = start_of(report);
    const double start = own && all.start ? seconds(*own - *all.start) : 0;
    all.hosts.push_back(record_host(run, report, start));
    double length = seconds(report.wall_time.value_or(Duration{}));
    if (const auto& timeline = report.timeline; timeline && timeline->points > 0) {
      Curve last(timeline->points);
      last.back() = 0;
      length = std::max(length, steps_of(last, report, *timeline, 0).back().to);
    }
    all.length = std::max(all.length, start + length);
  }
  return all;
}

Steps between(const Steps& steps, double from, double to) {
  Steps parts;
  for (auto step = std::ranges::upper_bound(steps, from, {}, &Step::to);
       step != steps.end() && step->from < to; ++step) {
    parts.push_back({std::max(step->from, from), std::min(step->to, to), step->value});
  }
  return parts;
}

double time_of(const Steps& steps) {
  double time = 0;
  for (const Step& step : steps) time += step.to - step.from;
  return time;
}

std::optional<double> mean_of(const Steps& steps) {
  double sum = 0;
  for (const Step& step : steps) sum += step.value * (step.to - step.from);
  const double time = time_of(steps);
  return time > 0 ? std::optional(sum / time) : std::nullopt;
}

Curve narrowed(const Steps& steps, double length, size_t count) {
  Curve parts(count);
  if (length <= 0 || count == 0) return parts;
  const double width = length / count;
  for (const Step& step : steps) {
    const double place = std::clamp((step.from + step.to) / 2 / width, 0.0, count - 1.0);
    std::optional<double>& part = parts[static_cast<size_t>(place)];
    part = std::max(part.value_or(0), step.value);
  }
  for (size_t i = 0; i < count; ++i) {
    const double middle = (i + 0.5) * width;
    const auto step = std::ranges::upper_bound(steps, middle, {}, &Step::to);
    if (!parts[i] && step != steps.end() && step->from <= middle) parts[i] = step->value;
  }
  return parts;
}

}  // namespace pinfold::story
