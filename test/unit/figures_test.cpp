// Each row of the table of figures reaches every output that it has a name for.
#include "resource/figures.h"

#include <gmock/gmock.h>

#include "base/fd.h"
#include "base/json.h"
#include "report/render/formats.h"
#include "report/report.h"
#include "status/series.h"

namespace pinfold::figures {
namespace {

// A job in which every figure that is a number has a value of its own.
status::JobView job_with_all_figures() {
  status::JobView job;
  job.record.id = {42, 1};
  unsigned next = 100;
  for_each([&]<typename Row>(const Row& row, const Names&) {
    using Value = typename Row::Value;
    const auto set = [&next](std::optional<Value>& value) {
      if constexpr (std::is_same_v<Value, Duration>) {
        value = std::chrono::seconds(++next);
      } else if constexpr (std::is_same_v<Value, BytesByNode>) {
        value = BytesByNode{{0, Bytes{++next}}};
      } else if constexpr (std::is_same_v<Value, Bytes>) {
        value = Bytes{++next};
      } else {
        value = static_cast<Value>(++next);
      }
    };
    if constexpr (IsSaved<Row>) set(row.saved(job.usage));
    if constexpr (std::is_base_of_v<Current<Value>, Row>) set(job.sample.gauges.*row.gauge);
  });
  return job;
}

std::string report_line(const Usage& usage) {
  return report::encode({.id = {42, 1}, .run_id = "6f", .ended = "2026-01-05", .usage = usage});
}

std::string csv_of(const Usage& usage) {
  accounting::EntryParser parser;
  const std::string line = report_line(usage);
  render::ReportList list(render::ReportFormat::csv, Palette(-1));
  list.add(parser.parse(line).take());
  return list.take();
}

std::string as_whole_number(const Json& number) {
  return concat(number.get<uint64_t>());
}

TEST(FigureTable, EachSavedFigureIsInTheReportAndInItsSchema) {
  const Json schema = parse_json(read_file(PINFOLD_SOURCE_DIR "/conf/report.schema.json").take());
  const Usage usage = job_with_all_figures().usage;
  const Json report = parse_json(report_line(usage));
  const auto check = [&](const Path& path, const Json& value) {
    const Json* member = &report;
    const Json* rule = &schema;
    for (const char* key : path) {
      if (key == nullptr) break;
      if (rule->contains("$ref")) {
        rule = &schema.at("$defs").at(base_name(rule->at("$ref").get<std::string>()));
      }
      ASSERT_TRUE(rule->at("properties").contains(key)) << "the schema lacks " << key;
      rule = &rule->at("properties").at(key);
      member = &member->at(key);
    }
    EXPECT_EQ(dump(*member), dump(value));
  };
  for_each([&]<typename Row>(const Row& row, const Names& names) {
    if constexpr (IsSaved<Row>) check(names.json, row.saved(usage));
  });
  EXPECT_EQ(report::decode(dump(report)).take().usage, usage);
}

TEST(FigureTable, EachColumnHasItsPositionAndValue) {
  const Usage usage = job_with_all_figures().usage;
  const std::string csv = csv_of(usage);
  const auto titles = split(split(csv, '\n').at(0), ',');
  const auto cells = split(split(csv, '\n').at(1), ',');
  const auto check = [&](const Names& names, const Json& value) {
    if (names.csv.name.empty()) return;
    ASSERT_LE(names.csv.position, titles.size()) << names.csv.name << " leaves a gap";
    EXPECT_EQ(titles.at(names.csv.position - 1), names.csv.name);
    EXPECT_EQ(cells.at(names.csv.position - 1), as_whole_number(value));
  };
  for_each([&]<typename Row>(const Row& row, const Names& names) {
    if constexpr (IsSaved<Row>) check(names, row.saved(usage));
  });
}

TEST(FigureTable, EachMetricShowsTheLiveValue) {
  const status::JobView job = job_with_all_figures();
  const std::string page = status::series_of({.jobs = {job}});
  const auto check = [&](const Names& names, const Json& value) {
    const auto& [name, help, label, label_value] = names.metric;
    if (name.empty()) return;
    const std::string more = label.empty() ? "" : concat(',', label, "=\"", label_value, '"');
    EXPECT_THAT(page, testing::HasSubstr(concat('\n', name, R"({jobid="42",task="1")", more, "} ",
                                                as_whole_number(value), '\n')));
  };
  for_each([&](const auto& row, const Names& names) {
    check(names, row.live(job.usage, job.sample.gauges));
  });
}

TEST(FigureTable, ReleasedColumnsKeepTheirPlaces) {
  EXPECT_THAT(csv_of({}),
              testing::StartsWith(
                  "job,task,run_id,host,user,uid,account,name,started,ended,wall_seconds,reason,"
                  "code,signal,cpus,cpu_seconds,memory_bytes,peak_held_bytes,oom_kills,rogues,gpus,"
                  "core_hours,cpu_hours,idle_core_hours,gpu_hours,idle_gpu_hours,memory_gib_hours,"
                  "idle_memory_gib_hours,command"));
}

}  // namespace
}  // namespace pinfold::figures
