// What Slurm and its site write, and what the plugin's helper answers.
#include <algorithm>

#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/dialect.h"
#include "execd_plugin/slurm/node_list.h"
#include "test/fuzz/target.h"
#include "test/unit/model_machine.h"

namespace pinfold::fuzz {
namespace {

void slurm_words(std::string_view input) {
  static const topology::Topology machine = model_machine({.threads = 2});
  if (const auto memory = slurm::parse_memory(input); accepted(memory)) {
    REQUIRE(memory->has_value() == (input.find_first_of("123456789") != input.npos));
  }
  if (const auto cpus = slurm::cpus_of_cores(machine, input, {}); accepted(cpus)) {
    REQUIRE(!cpus->empty() && machine.cpus().contains(*cpus));
  }
  if (const auto gpus = slurm::parse_gpu_files(input); accepted(gpus)) {
    REQUIRE(std::ranges::none_of(*gpus, &std::vector<std::string>::empty));
  }
  REQUIRE(slurm::gpus_in_gres(input).find_first_not_of("0123456789,") == std::string::npos);
  const std::string_view cpus_by_node = input.substr(input.find(' ') + 1);
  for (const auto& host : slurm::allocated_hosts(input.substr(0, input.find(' ')), cpus_by_node)) {
    REQUIRE(!host.name.empty());
  }
  if (const auto facts = slurm::parse_script_facts(input, 7)) {
    REQUIRE(facts->array_task.find_first_not_of("0123456789_") == std::string::npos);
  }
  const slurm::Reply reply = slurm::from_fields(helper::decode(input));
  REQUIRE(slurm::from_fields(helper::decode(helper::encode(to_fields(reply)))) == reply);
}

// Whatever the site has put in the field, a second summary replaces the first.
void slurm_comment(std::string_view input) {
  const auto once = slurm::put_beside(input, R"({"run_id":"first"})");
  if (!accepted(once)) return;
  constexpr const char* kSecond = R"({"run_id":"other"})";
  REQUIRE(slurm::put_beside(*once, kSecond).or_unknown() ==
          slurm::put_beside(input, kSecond).or_unknown());
}

}  // namespace

std::vector<Target> slurm_targets() {
  return {
      {"slurm_words",
       slurm_words,
       {"a[01-03,7],b 4(x2),8(x3)", "7,1,1767603600000,5_3", "4096", "1.5g", "0-1,5",
        "gpu:a:2(IDX:0,2),shard:1(0/4,1/4)",
        "slurmd: Gres Name=gpu Type=a Count=3 Index=0 File=/dev/nvidia[0-1],/dev/a Cores=(null)\n",
        "leaf /a\ndoor /b\nset A b c\ngpu CUDA_VISIBLE_DEVICES 1 0\nsay hello\nlog it\n"}},
      {"slurm_comment",
       slurm_comment,
       {R"({"site":[1,2.5],"pinfold":{"schema":1}})", R"(paid pinfold={"a":"\u0020"} by=b)"}},
  };
}

}  // namespace pinfold::fuzz
