#include "sample/tracks.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"

namespace pinfold::sample {
namespace {

using Figure = std::optional<double>;

Figure as_figure(const std::optional<Bytes>& size) {
  return size ? Figure(size->count) : std::nullopt;
}

Figure as_figure(const std::optional<Duration>& span, double factor = 1) {
  return span ? Figure(seconds(*span) * factor) : std::nullopt;
}

// A sample's totals include the scheduler's supervisors, and a report's have them apart.
Figure cpu_seconds(const Usage& used) {
  if (!used.user_time || !used.system_time) return std::nullopt;
  return seconds(*used.user_time + *used.system_time + used.supervisor_time.value_or(Duration{}));
}

struct RateRow {
  Curve Timeline::*curve;
  Figure (*total)(const Usage&);
  double steps;  // into which a report divides 1
};

// In the order of Tracks::rates, which is stored.
constexpr RateRow kRates[] = {
    {&Timeline::cpus, cpu_seconds, 100},
    {&Timeline::read, [](const Usage& used) { return as_figure(used.read); }, 1},
    {&Timeline::written, [](const Usage& used) { return as_figure(used.written); }, 1},
    {&Timeline::cpu_stall, [](const Usage& used) { return as_figure(used.cpu_stall.some, 100); },
     1},
    {&Timeline::memory_stall,
     [](const Usage& used) { return as_figure(used.memory_stall.some, 100); }, 1},
    {&Timeline::io_stall, [](const Usage& used) { return as_figure(used.io_stall.some, 100); }, 1}};
static_assert(std::size(kRates) == std::tuple_size_v<decltype(Tracks::rates)>);

void merge_pairs(Track& track) {
  Track merged((track.size() + 1) / 2);
  for (size_t i = 0; i < track.size(); ++i) merged[i / 2].merge(track[i]);
  track = std::move(merged);
}

// Gives `visit` each track of `tracks`, and the same one of each of `others`.
template <typename Visit, typename... Others>
void each_track(Visit visit, Tracks& tracks, Others&... others) {
  for (size_t i = 0; i < tracks.rates.size(); ++i) {
    visit(tracks.rates[i].track, others.rates[i].track...);
  }
  visit(tracks.held, others.held...);
  for (auto& gpu : tracks.gpus) {
    visit(gpu.second.utilization, others.gpus[gpu.first].utilization...);
    visit(gpu.second.memory, others.gpus[gpu.first].memory...);
  }
}

void double_interval(Tracks& tracks) {
  tracks.interval *= 2;
  each_track(merge_pairs, tracks);
}

// The figure held for the time between `from` and `to`.
void spread(Track& track, Duration interval, Figure figure, Duration from, Duration to) {
  while (figure && from < to) {
    const int64_t point = from / interval;
    const Duration end = std::min(to, (point + 1) * interval);
    track.resize(std::max<size_t>(track.size(), point + 1));
    track[point].add(figure, end - from);
    from = end;
  }
}

enum class Keep : bool { mean, maximum };

Figure value_of(const device::Series& point, Keep keep) {
  return keep == Keep::mean ? point.mean() : point.peak;
}

Curve curve_of(const Track& track, size_t points, Keep keep, double steps = 1) {
  Curve curve(track.empty() ? 0 : points);
  for (size_t i = 0; i < std::min(track.size(), points); ++i) {
    if (const Figure value = value_of(track[i], keep))
      curve[i] = std::round(*value * steps) / steps;
  }
  return curve;
}

// A point is its value, and for how many microseconds that was known.
Json write_track(const Track& track, Keep keep) {
  Json list = Json::array();
  for (const device::Series& point : track) {
    list.push_back(value_of(point, keep));
    list.push_back(static_cast<int64_t>(std::round(point.seconds * 1e6)));
  }
  return list;
}

Track read_track(const Json& list) {
  Track track(list.size() / 2);
  for (size_t i = 0; i < track.size(); ++i) {
    track[i].add(list.at(2 * i).get<Figure>(),
                 std::chrono::microseconds(list.at(2 * i + 1).get<uint64_t>()));
  }
  return track;
}

}  // namespace

size_t Tracks::points() const {
  return (until + interval - Duration(1)) / interval;
}

size_t Tracks::settled_points() const {
  return std::ranges::min(rates, {}, &Rate::counted_at).counted_at / interval;
}

Tracks with_sample(Tracks tracks, const Sample& sample, Duration age) {
  if (age <= tracks.until) return tracks;
  const Duration before = std::exchange(tracks.until, age);
  while (tracks.points() > kMostPoints) double_interval(tracks);
  const Duration interval = tracks.interval;

  for (size_t i = 0; i < tracks.rates.size(); ++i) {
    const Figure total = kRates[i].total(sample.totals);
    Tracks::Rate& rate = tracks.rates[i];
    // On cgroup v1, I/O is unknown until there is some.
    if (!total && rate.track.empty()) rate.counted_at = age;
    if (!total) continue;
    const double gain = std::max(0.0, *total - std::exchange(rate.total, *total));
    const Duration since = std::exchange(rate.counted_at, age);
    spread(rate.track, interval, gain / seconds(age - since), since, age);
  }

  const Duration last_point = std::max(before, (age - Duration(1)) / interval * interval);
  const Duration first_unsampled = (before + interval - Duration(1)) / interval * interval;
  spread(tracks.held, interval, as_figure(tracks.last_held), first_unsampled, last_point);
  if (sample.gauges.held) tracks.last_held = sample.gauges.held;
  spread(tracks.held, interval, as_figure(tracks.last_held), last_point, age);

  for (const auto& [id, load] : sample.gpus) {
    spread(tracks.gpus[id].utilization, interval, load.utilization, before, age);
    spread(tracks.gpus[id].memory, interval, as_figure(load.memory), before, age);
  }
  return tracks;
}

Tracks with_unsaved_peak(Tracks tracks, Bytes peak, Duration age) {
  const auto first = std::ranges::find_if(
      tracks.held, [](const device::Series& point) { return point.peak.has_value(); });
  const Duration unwatched =
      first == tracks.held.end() ? age : (first - tracks.held.begin()) * tracks.interval;
  if (unwatched > kLongestUnsaved) return tracks;
  if (tracks.held.empty()) tracks.held.emplace_back();
  if (std::ranges::max(tracks.held, {}, &device::Series::peak).peak < as_figure(peak))
    tracks.held.back().peak = as_figure(peak);
  return tracks;
}

Tracks tail_of(Tracks tracks, size_t left_out) {
  const auto cut = [left_out](Track& track) {
    track.erase(track.begin(),
                track.begin() + static_cast<ptrdiff_t>(std::min(left_out, track.size())));
  };
  each_track(cut, tracks);
  return tracks;
}

Tracks with_earlier(Tracks tail, size_t left_out, Tracks earlier) {
  const auto join = [left_out](Track& track, Track& before) {
    if (!track.empty()) before.resize(left_out);
    track.insert(track.begin(), before.begin(), before.end());
  };
  each_track(join, tail, earlier);
  return tail;
}

Timeline timeline_of(const Tracks& tracks) {
  const size_t points = tracks.points();
  Timeline timeline{.interval = tracks.interval, .points = points};
  for (size_t i = 0; i < tracks.rates.size(); ++i)
    timeline.*kRates[i].curve =
        curve_of(tracks.rates[i].track, points, Keep::mean, kRates[i].steps);
  timeline.held = curve_of(tracks.held, points, Keep::maximum);
  for (const auto& [id, gpu] : tracks.gpus) {
    timeline.gpus.push_back({id, curve_of(gpu.utilization, points, Keep::mean),
                             curve_of(gpu.memory, points, Keep::maximum)});
  }
  return timeline;
}

void to_json(Json& json, const Tracks& tracks) {
  json["interval"] = tracks.interval;
  json["until"] = tracks.until;
  json["last_held"] = tracks.last_held;
  json["gpus"] = Json::object();
  for (const auto& [id, gpu] : tracks.gpus) {
    json["gpus"][id] = Json::array(
        {write_track(gpu.utilization, Keep::mean), write_track(gpu.memory, Keep::maximum)});
  }
  json["held"] = write_track(tracks.held, Keep::maximum);
  for (const Tracks::Rate& rate : tracks.rates)
    json["rates"].push_back({write_track(rate.track, Keep::mean), rate.total, rate.counted_at});
}

void from_json(const Json& json, Tracks& tracks) {
  json.at("interval").get_to(tracks.interval);
  if (tracks.interval <= Duration{}) throw std::invalid_argument("it has no interval");
  json.at("until").get_to(tracks.until);
  for (size_t i = 0; i < tracks.rates.size(); ++i) {
    const Json& rate = json.at("rates").at(i);
    tracks.rates[i] = {read_track(rate.at(0)), rate.at(1).get<double>(),
                       rate.at(2).get<Duration>()};
  }
  tracks.held = read_track(json.at("held"));
  read_member(json, "last_held", tracks.last_held);
  for (const auto& [id, gpu] : json.at("gpus").get_ref<const Json::object_t&>())
    tracks.gpus[id] = {read_track(gpu.at(0)), read_track(gpu.at(1))};
}

}  // namespace pinfold::sample
