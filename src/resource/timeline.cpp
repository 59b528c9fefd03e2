#include "resource/timeline.h"

#include <cmath>

#include "base/json.h"

namespace pinfold {
namespace {

// Far above any true figure, and within the range of an integer.
constexpr double kLargestPoint = 1e18;

constexpr std::pair<const char*, Curve Timeline::*> kCurves[] = {
    {"cpus", &Timeline::cpus},
    {"held_bytes", &Timeline::held},
    {"read_bytes_per_second", &Timeline::read},
    {"write_bytes_per_second", &Timeline::written},
    {"cpu_stall_percent", &Timeline::cpu_stall},
    {"memory_stall_percent", &Timeline::memory_stall},
    {"io_stall_percent", &Timeline::io_stall}};

// A whole number is written without ".0", which keeps a report small.
Json write_curve(const Curve& curve) {
  Json list;
  for (const std::optional<double>& value : curve) {
    const bool is_whole = value && std::round(*value) == *value;
    list.push_back(is_whole ? Json(static_cast<uint64_t>(*value)) : Json(value));
  }
  return list;
}

// The first curve that has points sets their number.
void read_curve(const Json& object, const char* key, Curve& curve, size_t& points) {
  read_member(object, key, curve);
  if (points == 0) points = curve.size();
  if (!curve.empty() && curve.size() != points)
    throw std::invalid_argument("the arrays of its timeline differ in length");
  for (const std::optional<double>& value : curve) {
    if (value && (*value < 0 || *value > kLargestPoint))
      throw std::invalid_argument(concat("a value of ", key, " is out of range"));
  }
}

}  // namespace

void to_json(Json& json, const Timeline& timeline) {
  json["start_seconds"] = timeline.start;
  json["interval_seconds"] = timeline.interval;
  for (const auto& [name, curve] : kCurves) json[name] = write_curve(timeline.*curve);
  for (const GpuTimeline& gpu : timeline.gpus) {
    json["gpus"][gpu.id] = {{"utilization_percent", write_curve(gpu.utilization)},
                            {"memory_bytes", write_curve(gpu.memory)}};
  }
}

void from_json(const Json& json, Timeline& timeline) {
  read_member(json, "start_seconds", timeline.start);
  json.at("interval_seconds").get_to(timeline.interval);
  if (timeline.interval <= Duration{}) throw std::invalid_argument("its timeline has no interval");
  for (const auto& [name, curve] : kCurves)
    read_curve(json, name, timeline.*curve, timeline.points);
  if (const Json* gpus = find_member(json, "gpus")) {
    for (const auto& [id, curves] : gpus->get_ref<const Json::object_t&>()) {
      GpuTimeline& gpu = timeline.gpus.emplace_back(GpuTimeline{id});
      read_curve(curves, "utilization_percent", gpu.utilization, timeline.points);
      read_curve(curves, "memory_bytes", gpu.memory, timeline.points);
    }
  }
  if (seconds(timeline.start) + seconds(timeline.interval) * static_cast<double>(timeline.points) >
      seconds(Duration::max()) / 2) {
    throw std::invalid_argument("its timeline is longer than any job");
  }
}

void to_json(Json& json, const Program& program) {
  json = {{"name", program.name},
          {"count", program.count},
          {"cpu_seconds", program.cpu_time},
          {"peak_held_bytes", program.peak_held},
          {"peak_at_seconds", program.peak_at}};
}

void from_json(const Json& json, Program& program) {
  json.at("name").get_to(program.name);
  read_member(json, "count", program.count);
  read_member(json, "cpu_seconds", program.cpu_time);
  read_member(json, "peak_held_bytes", program.peak_held);
  read_member(json, "peak_at_seconds", program.peak_at);
}

void to_json(Json& json, const OomVictim& victim) {
  json = {{"name", victim.name},
          {"pid", victim.pid},
          {"held_bytes", victim.held},
          {"at_seconds", victim.at}};
}

void from_json(const Json& json, OomVictim& victim) {
  read_member(json, "name", victim.name);
  read_member(json, "pid", victim.pid);
  read_member(json, "held_bytes", victim.held);
  json.at("at_seconds").get_to(victim.at);
}

}  // namespace pinfold
