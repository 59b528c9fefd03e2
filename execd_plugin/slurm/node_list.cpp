#include "execd_plugin/slurm/node_list.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::slurm {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kMostNodes = 1 << 20;
constexpr size_t kLongestNodeName = 255;

// Each of the `stems` with each number of "01-03,7". The first of a range gives the width.
Names with_numbers(const Names& stems, std::string_view ranges) {
  Names names;
  for (const std::string& stem : stems) {
    for (const std::string_view range : split(ranges, ',')) {
      const std::vector<std::string_view> ends = split(range, '-');
      const auto first = parse_integer<uint64_t>(ends.front());
      const auto last = parse_integer<uint64_t>(ends.back());
      if (!first || !last || ends.size() > 2 || *first > *last) return {};
      if (*last - *first >= kMostNodes - names.size()) return {};
      if (stem.size() + ends.front().size() > kLongestNodeName) return {};
      for (uint64_t step = 0; step <= *last - *first; ++step) {
        const std::string digits = concat(*first + step);
        const size_t zeros = ends.front().size() - std::min(digits.size(), ends.front().size());
        names.push_back(concat(stem, std::string(zeros, '0'), digits));
      }
    }
  }
  return names;
}

// Takes one item and its comma from the list.
Names take_item(std::string_view& list) {
  Names names{""};
  while (!list.empty() && !names.empty()) {
    const std::string_view text = list.substr(0, list.find_first_of("[,"));
    if (text.size() > kLongestNodeName) return {};
    list.remove_prefix(text.size());
    for (std::string& name : names) name += text;
    if (!list.starts_with('[')) break;
    const size_t end = list.find(']');
    if (end == std::string_view::npos) return {};
    names = with_numbers(names, list.substr(1, end - 1));
    list.remove_prefix(end + 1);
  }
  if (list.starts_with(',')) list.remove_prefix(1);
  return names;
}

}  // namespace

Names expand_nodes(std::string_view list) {
  Names all;
  while (!list.empty()) {
    Names names = take_item(list);
    if (names.empty() || names.front().empty() || all.size() + names.size() > kMostNodes) return {};
    std::ranges::move(names, std::back_inserter(all));
  }
  return all;
}

std::vector<AllocatedHost> allocated_hosts(std::string_view nodes, std::string_view cpus_by_node) {
  std::vector<AllocatedHost> hosts;
  for (std::string& name : expand_nodes(nodes)) hosts.push_back({std::move(name)});
  std::vector<std::optional<unsigned>> counts;
  for (const std::string_view item : split(cpus_by_node, ',')) {
    const size_t bracket = item.find("(x");
    const auto times =
        bracket == std::string_view::npos
            ? 1U
            : parse_integer<unsigned>(item.substr(bracket + 2, item.size() - bracket - 3));
    if (!times || *times > hosts.size() - counts.size()) return hosts;
    counts.insert(counts.end(), *times, parse_integer<unsigned>(item.substr(0, bracket)));
  }
  if (counts.size() != hosts.size()) return hosts;
  for (size_t i = 0; i < hosts.size(); ++i) hosts[i].cpus = counts[i];
  return hosts;
}

}  // namespace pinfold::slurm
