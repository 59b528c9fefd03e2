#include "resource/request.h"

#include <array>
#include <cerrno>

#include "base/text.h"

namespace pinfold {
namespace {

// In the order of the enumerators.
constexpr std::array kClasses{"dedicated", "shared", "reclaimed"};
constexpr std::array kPolicies{"none", "best-effort", "restricted", "single-numa-node"};
constexpr std::array kStrategies{"pack", "spread"};

template <typename Enum, size_t N>
Result<Enum> choose(std::string_view text, std::string_view what,
                    const std::array<const char*, N>& names) {
  for (size_t i = 0; i < N; ++i) {
    if (text == names[i]) return static_cast<Enum>(i);
  }
  return Error{concat(quote(text), " is not a ", what), "choose from " + join(names, ", "), EINVAL};
}

}  // namespace

Bytes total_of(const BytesByNode& by_node) {
  Bytes total;
  for (const auto& [node, size] : by_node) total += size;
  return total;
}

Result<JobClass> parse_job_class(std::string_view text) {
  return choose<JobClass>(text, "class", kClasses);
}

Result<Policy> parse_policy(std::string_view text) {
  return choose<Policy>(text, "policy", kPolicies);
}

Result<Strategy> parse_strategy(std::string_view text) {
  return choose<Strategy>(text, "strategy", kStrategies);
}

std::string to_string(JobClass value) {
  return kClasses[static_cast<size_t>(value)];
}

std::string to_string(Policy value) {
  return kPolicies[static_cast<size_t>(value)];
}

std::string to_string(Strategy value) {
  return kStrategies[static_cast<size_t>(value)];
}

}  // namespace pinfold
