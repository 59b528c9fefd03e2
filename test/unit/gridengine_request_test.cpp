// From Grid Engine's spool files, and what its qmaster says, to a request.
#include <gmock/gmock.h>

#include "config/config.h"
#include "execd_plugin/gridengine/failure.h"
#include "execd_plugin/gridengine/request.h"
#include "execd_plugin/gridengine/settings.h"
#include "execd_plugin/gridengine/tools/qmaster.h"
#include "gridengine_samples.h"
#include "model_machine.h"
#include "placement/place.h"

namespace pinfold::gridengine {
namespace {

using testing::HasSubstr;

constexpr Shape kGridHost{.cores = 2, .threads = 2, .gpus = 1};

// The text with `value` after "key=", as execd would write it, whatever it holds.
std::string setting(std::string_view config, std::string_view key, std::string_view value) {
  std::string text = concat('\n', config);
  const size_t start = text.find(concat('\n', key, '=')) + key.size() + 2;
  return text.replace(start, text.find('\n', start) - start, value).substr(1);
}

std::string with_argument(std::string_view argument) {
  return setting(kMasterConfig, "njob_args", concat("1\njob_arg1=", argument));
}

Result<Request> request_of(std::string_view config, const Consumables& consumables = {},
                           const Settings& settings = {}, std::string_view environment = "") {
  const bool is_task = config.find("pe_task_id") != std::string_view::npos;
  const TaskName name =
      TRY(name_task(is_task ? "/s/active_jobs/14.1/1.node1" : "/s/active_jobs/7.1"));
  const TaskSpec spec = TRY(TaskSpec::read(name, std::string(config), environment));
  return make_request(spec, consumables, settings, model_machine(kGridHost));
}

template <typename T>
std::string jobs_fault(const Result<T>& result) {
  if (result) return "accepted";
  return failed_by(result.error()) == Failed::job ? result.error().text() : "the host's fault";
}

TEST(GridEngineNames, ComeFromTheDirectory) {
  const auto task = name_task("/spool/node1/active_jobs/42.7/3.node1");
  EXPECT_EQ(task->id, (JobId{42, 7}));
  EXPECT_EQ(task->job_directory, "/spool/node1/active_jobs/42.7");
  EXPECT_EQ(task->pe_task, "3.node1");
  EXPECT_EQ(name_task("/spool/node1/active_jobs/42.7")->pe_task, "");
  for (const char* other :
       {"/", "/tmp/42.7", "/active_jobs", "/active_jobs/x", "/active_jobs/42"}) {
    EXPECT_FALSE(name_task(other)) << other;
  }
  EXPECT_THAT(jobs_fault(request_of(setting(kMasterConfig, "job_id", "8"))), HasSubstr("another"));
}

TEST(GridEngineAmounts, LowerCaseIsDecimalAndBareIsBytes) {
  const std::map<std::string, uint64_t> amounts{
      {"4g", 4'000'000'000}, {"4G", gib(4).count},   {"4096", 4096}, {"1.5G", mib(1536).count},
      {"512K", 524'288},     {"1e9", 1'000'000'000}, {"0.0001k", 1}, {"2T", gib(2048).count}};
  for (const auto& [text, amount] : amounts) EXPECT_EQ(*parse_amount(text), amount) << text;
  EXPECT_EQ(*parse_amount("INFINITY", 3), std::nullopt);
  for (const char* bad : {"", "G", "-1G", "1GB", "nan", "99999999T", "1e400"}) {
    EXPECT_THAT(jobs_fault(parse_amount(bad)), HasSubstr("invalid or too large")) << bad;
  }
  EXPECT_FALSE(parse_amount("1T", UINT64_MAX));
}

TEST(GridEngineAmounts, AreNeverMoreThanTheQmasterBooks) {
  const std::map<std::string, uint64_t> amounts{{"010", 8},        {"01000M", mib(512).count},
                                                {"0x10k", 16'000}, {"010.0", 10},
                                                {"0", 0},          {"TRUE", 1}};
  for (const auto& [text, amount] : amounts) EXPECT_EQ(*parse_amount(text), amount) << text;
  for (const char* bad : {"09", "0x100000040M", "0e9", "0:1:0"}) EXPECT_FALSE(parse_amount(bad));
}

TEST(GridEngineLimits, TheLowestIsMultipliedOnceByTheSlotsOnThisHost) {
  const std::string three = setting(setting(kMasterConfig, "host_slots", "3"), "pe_slots", "8");
  EXPECT_EQ(request_of(three)->memory, mib(300));
  const std::string vmem = setting(three, "h_rss", "INFINITY");
  EXPECT_EQ(request_of(vmem)->memory, mib(600));
  EXPECT_EQ(request_of(setting(vmem, "h_vmem_is_consumable_job", "1"))->memory, mib(200));
  EXPECT_EQ(request_of(setting(vmem, "h_vmem", "INFINITY"))->memory, std::nullopt);
  EXPECT_THAT(jobs_fault(request_of(setting(three, "h_rss", "0"))), HasSubstr("only 0 bytes"));
}

TEST(GridEngineLimits, MemoryThatTheQmasterOvercommitsIsNotRefused) {
  const Request request = *request_of(setting(kMasterConfig, "h_rss", "INFINITY"));
  const auto grant = placement::place(model_machine({.memory = mib(64)}), {}, {}, request);
  ASSERT_TRUE(grant) << grant.error().text();
  EXPECT_EQ(grant->memory, mib(400));
}

TEST(GridEngineLimits, ASitesComplexMustBeAConsumable) {
  const Settings site{.memory_complexes = {"mem"}};
  EXPECT_EQ(request_of(kMasterConfig, {{"mem", {"YES", "150M"}}}, site)->memory, mib(300));
  EXPECT_EQ(request_of(kMasterConfig, {{"mem", {"JOB", "150M"}}}, site)->memory, mib(150));
  EXPECT_EQ(request_of(kMasterConfig, {{"mem", {"YES", ""}}}, site)->memory, std::nullopt);
  EXPECT_THAT(jobs_fault(request_of(kMasterConfig, {{"mem", {"NO", "1G"}}}, site)),
              HasSubstr("not consumable"));
  EXPECT_EQ(jobs_fault(request_of(kMasterConfig, {}, site)), "the host's fault");
}

TEST(GridEngineGpus, AreCountedAsTheQmasterBooksThem) {
  EXPECT_EQ(request_of(kMasterConfig, {{"gpu", {"JOB", "1"}}})->devices.at("gpu"), 1);
  EXPECT_EQ(request_of(kMasterConfig, {{"gpu", {"YES", "0.5"}}})->devices.at("gpu"), 1);
  EXPECT_EQ(request_of(kTaskConfig, {{"gpu", {"YES", "1"}}})->devices.at("gpu"), 2);
  EXPECT_TRUE(request_of(kTaskConfig, {{"gpu", {"JOB", "1"}}})->devices.empty());
  EXPECT_THAT(jobs_fault(request_of(kMasterConfig, {{"gpu", {"JOB", "0.5"}}})), HasSubstr("whole"));
  const auto forged = request_of(kMasterConfig, {}, {}, "SGE_HGR_gpu=0 1\n");
  EXPECT_TRUE(forged->devices.empty() && forged->device_ids.empty());
}

TEST(GridEngineGpus, TheQmasterIsAskedOnlyWhereThereAreSome) {
  EXPECT_THAT(complexes_to_ask({}, model_machine({})), testing::IsEmpty());
  EXPECT_THAT(complexes_to_ask({}, model_machine(kGridHost)), testing::ElementsAre("gpu"));
}

TEST(GridEngineQmaster, RequestsOverruleDefaultsAndOwnersTextIsNoRequest) {
  const Consumables known = read_complexes(
      "#name shortcut type relop requestable consumable default urgency\n"
      "gpu g INT <= YES JOB 0 0\nmem m MEMORY <= YES YES 1G 0\nslots s INT <= YES YES 1 1000\n",
      {"gpu", "mem", "absent"});
  EXPECT_EQ(known, (Consumables{{"gpu", {"JOB", ""}}, {"mem", {"YES", "1G"}}}));
  const auto answer = with_requests(
      known,
      "<detailed_job_info><djob_info><element><JB_hard_resource_list><qstat_l_requests>"
      "<CE_name>gpu</CE_name><CE_stringval>2</CE_stringval></qstat_l_requests>"
      "</JB_hard_resource_list><JB_job_args><element><ST_name>\nhard resource_list: mem=9G"
      "</ST_name></element></JB_job_args></element></djob_info></detailed_job_info>");
  EXPECT_EQ(consumables_in(helper::decode(helper::encode(to_reply(*answer)))),
            (Consumables{{"gpu", {"JOB", "2"}}, {"mem", {"YES", "1G"}}}));
  const auto unknown = with_requests(known, "<unknown_jobs/>");
  EXPECT_EQ(failed_by(helper::to_error(helper::to_field(unknown.error()))), Failed::rescheduled);
  EXPECT_THAT(jobs_fault(with_requests(known, "<a>")), HasSubstr("cannot be read"));
}

TEST(GridEngineQmaster, SlotsAreSummedOverTheHostsQueuesForOneTask) {
  const auto row = [](int job, std::string_view tasks, int slots) {
    return concat("<job_list><JB_job_number>", job, "</JB_job_number><slots>", slots, "</slots>",
                  tasks, "</job_list>");
  };
  const std::string queue = concat("<Queue-List><name>q</name>", row(7, "<tasks>3</tasks>", 2),
                                   row(7, "<tasks>4</tasks>", 8), row(8, "", 1), "</Queue-List>");
  const auto xml = concat("<job_info><queue_info>", queue, queue, "</queue_info></job_info>");
  EXPECT_EQ(*slots_in(xml, "7.3"), 4);
  EXPECT_EQ(*slots_in(xml, "8.1"), 2);
  EXPECT_EQ(*slots_in("<other/>", "8.1"), 0);
}

TEST(GridEngineBinding, EveryFormNamesLogicalCores) {
  const std::map<std::string, std::string> forms{{"explicit:0,0:0,1:SccSCC", "0-3"},
                                                 {"striding:2:2:0,0:ScCScC", "0-1,4-5"},
                                                 {"env_explicit:0,1:SCcSCC", "2-3"},
                                                 {"pe_explicit:1,0:1,1:SCCScc", "4-7"},
                                                 {"linear:1:1,1:SCTTCTTSCTTctt", "6-7"}};
  for (const auto& [binding, cpus] : forms) {
    EXPECT_EQ(request_of(setting(kMasterConfig, "binding", binding))->cpus->list(), cpus)
        << binding;
  }
  EXPECT_EQ(request_of(kMasterConfig)->cpus, std::nullopt);
  for (const char* bad : {"explicit:2,0:SCCSCCScC", "explicit:0,0:c", "explicit:0,0:SCCSCC"}) {
    EXPECT_THAT(jobs_fault(request_of(setting(kMasterConfig, "binding", bad))), HasSubstr("core"));
  }
}

TEST(GridEngineBinding, GivesWayToSlotsIfTheSiteSaysSo) {
  const auto request = request_of(kTaskConfig, {}, {.cores_from_slots = true});
  EXPECT_EQ(request->cores, 2);
  EXPECT_EQ(request->cpus, std::nullopt);
}

TEST(GridEngineConfig, NoLineOfTheOwnersGetsThrough) {
  const std::vector<std::string> lines{"h_vmem=1G",
                                       "job_owner=root",
                                       " job_owner root",
                                       "rsh_daemon=/tmp/x",
                                       "",
                                       "job_arg2=x",
                                       "binding_cpuset=0xf",
                                       "pe_task_id=1.node1",
                                       "prolog=none",
                                       "queue_tmpdir=/tmp\nrsh_daemon=/tmp/x"};
  const auto keys = words(
      "fs_stdin_host fs_stdout_path fs_stderr_tmp_path stdout_path stderr_path stdin_path "
      "shell_path script_file cwd pe_stdout_path pe_stderr_path mail_list binding job_name "
      "account");
  for (const std::string& line : lines) {
    EXPECT_THAT(jobs_fault(JobConfig::parse(with_argument("x\n" + line))), HasSubstr("ambiguous"));
    for (const std::string_view key : keys) {
      EXPECT_THAT(jobs_fault(JobConfig::parse(setting(kMasterConfig, key, "x\n" + line))),
                  HasSubstr("ambiguous"))
          << key << ": " << line;
    }
  }
  EXPECT_FALSE(JobConfig::parse(setting(kTaskConfig, "qrsh_control_port", "x\nqlogin_daemon=y")));
  EXPECT_FALSE(JobConfig::parse(with_argument(std::string(99'990, 'x') + "job_owner=root")));
  EXPECT_EQ((*JobConfig::parse(with_argument("a=b c")))["job_arg1"], "a=b c");
}

TEST(GridEngineEnvironment, IsReadAsTheShepherdReadsIt) {
  const std::string long_line = "A=" + std::string(9'997, 'x');
  EXPECT_TRUE(
      parse_environment(concat(long_line, long_line.substr(2), "\nSGE_ROOT=a\nSGE_ROOT=a\n")));
  for (const std::string& text :
       {concat("JOB_ID=1\nJOB_ID=7\n"), long_line + "JOB_ID=1\nJOB_ID=7\n",
        concat("=JOB_ID=1\nJOB_ID=7\n"), long_line + std::string(9'999, '='),
        concat("SGE_HGR_gpu=0\nSGE_HGR_gpu=1\n")}) {
    EXPECT_THAT(jobs_fault(parse_environment(text)), HasSubstr("ambiguous"));
  }
  EXPECT_EQ(with_values("A=1\nB=2\nA=3\n", {{"A", "4"}}), "B=2\nA=4\n");
}

TEST(GridEngineConfig, AForkThatWouldUseSystemdRunIsTheHostsFault) {
  EXPECT_TRUE(request_of(concat(kMasterConfig, "use_systemd=no\n")));
  const auto request = request_of(concat(kMasterConfig, "use_systemd=yes\n"));
  EXPECT_EQ(failed_by(request.error()), Failed::host);
  EXPECT_THAT(request.error().remedy, HasSubstr("USE_CGROUPS"));
}

TEST(GridEngineOrigin, HasTheIdThatQstatShowsAndWhatExecdKnows) {
  const auto origin = [](const char* directory, std::string config, const char* environment,
                         const char* hostfile = "node1 2 all.q@node1 UNDEFINED\n") {
    const TaskName name = name_task(directory).take();
    return origin_of(TaskSpec::read(name, std::move(config), environment).take(), "p6444",
                     hostfile);
  };
  EXPECT_EQ(origin("/s/active_jobs/7.1", std::string(kMasterConfig), "NHOSTS=2\nRESTARTED=0\n"),
            (Origin{"gridengine", "p6444", "7", 1, 2, "node1", true}));
  EXPECT_EQ(origin("/s/active_jobs/7.3", setting(kMasterConfig, "ja_task_id", "3"),
                   "NHOSTS=0\nRESTARTED=1\n"),
            (Origin{"gridengine", "p6444", "7.3", {}, {}, "node1", true}));
  EXPECT_EQ(
      origin("/s/active_jobs/14.1/1.node1", std::string(kTaskConfig), "NHOSTS=1\nRESTARTED=0\n"),
      (Origin{"gridengine", "p6444", "14", {}, {}, "node1", false}));
  EXPECT_EQ(origin("/s/active_jobs/7.1", std::string(kMasterConfig), "RESTARTED=0\n",
                   "node1 1 a.q@node1 UNDEFINED\nb 2 a.q@b 0,0:0,1\nnode1 3 b.q@node1 UNDEFINED\n"),
            (Origin{"gridengine", "p6444", "7", 1, 2, "node1", true, {{"node1", 4}, {"b", 2}}}));
}

TEST(GridEngineOrigin, AHostWithAnUnreadableLineHasUnknownSlots) {
  EXPECT_EQ(parse_hostfile("a\n\nb many\nb 2\n"), (std::vector<AllocatedHost>{{"a"}, {"b"}}));
}

TEST(GridEngineFailures, GoByTheKindAndNotByTheErrno) {
  for (const int code : {EBUSY, ENOSPC, ESRCH, EEXIST}) {
    EXPECT_EQ(failed_by(os_error(code, "write", "the journal")), Failed::host) << code;
  }
  EXPECT_EQ(failed_by(make_error(ErrorKind::no_room, "")), Failed::queue);
  EXPECT_EQ(failed_by(make_error(ErrorKind::duplicate, "")), Failed::job);
  EXPECT_EQ(failed_by(make_error(ErrorKind::gone, "")), Failed::after_start);
  EXPECT_EQ(failed_by(make_error(ErrorKind::suspended, "")), Failed::after_start);
}

TEST(GridEngineSettings, OnlySpareFieldsTakeFigures) {
  const auto config = parse_config("[gridengine]\nusage = { ru_nswap = 'gpu_count' }", "f");
  EXPECT_EQ(settings_of(*config).usage.at("ru_nswap"), GpuFigure::count);
  for (const char* bad : {"usage.ru_utime = 'gpu_count'", "usage.ru_nswap = 'heat'",
                          "gpu_complex = 'a,b'", "bin_dir = 'bin'", "memory_complexes = ['']"}) {
    EXPECT_THAT(parse_config(concat("[gridengine]\n", bad), "f").error().cause, HasSubstr("f:2:"));
  }
}

}  // namespace
}  // namespace pinfold::gridengine
