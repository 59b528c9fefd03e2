#include "sample/programs.h"

#include <algorithm>
#include <functional>

namespace pinfold::sample {
namespace {

constexpr size_t kProgramsKept = 24;

bool has_program(const std::vector<Program>& programs, const std::string& name) {
  return std::ranges::find(programs, name, &Program::name) != programs.end();
}

}  // namespace

std::vector<Program> with_programs(std::vector<Program> programs, const Sample& sample,
                                   Duration age) {
  const std::vector<Program> live = leading_programs(sample.programs, kProgramsKept);
  for (const Program& now : live) {
    auto program = std::ranges::find(programs, now.name, &Program::name);
    if (program == programs.end()) program = programs.insert(program, {now.name});
    // One that was dropped and has come back has no new process to show.
    program->count = std::max<uint64_t>(program->count + now.count, 1);
    program->cpu_time += now.cpu_time;
    // Processes that share pages each count them.
    const Bytes held = std::min(now.peak_held, sample.gauges.held.value_or(now.peak_held));
    if (held <= program->peak_held) continue;
    program->peak_held = held;
    program->peak_at = age;
  }
  // A live program stays too, or a late one could never catch up with the leaders.
  const std::vector<Program> leaders = leading_programs(programs, kProgramsKept);
  std::erase_if(programs, [&](const Program& program) {
    return !has_program(leaders, program.name) && !has_program(live, program.name);
  });
  return programs;
}

std::vector<Program> leading_programs(std::vector<Program> programs, size_t count) {
  count = std::min(count, programs.size());
  for (size_t taken = 0; taken < count; ++taken) {
    const auto rest = programs.begin() + static_cast<ptrdiff_t>(taken);
    std::iter_swap(rest, std::max_element(rest, programs.end(), [&](auto& one, auto& other) {
                     return taken % 2 == 0 ? one.cpu_time < other.cpu_time
                                           : one.peak_held < other.peak_held;
                   }));
  }
  programs.resize(count);
  std::ranges::sort(programs, std::greater(), &Program::cpu_time);
  return programs;
}

}  // namespace pinfold::sample
