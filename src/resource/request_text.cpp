#include "resource/request_text.h"

#include <cerrno>

#include "base/text.h"

namespace pinfold {
namespace {

constexpr size_t kLongestLabel = 256;
constexpr size_t kMostLabels = 64;

template <typename Set>
Result<Set> parse_filled(std::string_view text) {
  Set set = TRY(Set::parse(text));
  if (!set.empty()) return set;
  return Error{"the list is empty", "write numbers and rising ranges, such as 0-3,8", EINVAL};
}

using Pair = std::pair<std::string_view, std::string_view>;

Result<Pair> parse_pair(std::string_view text, std::string_view example) {
  const size_t equals = text.find('=');
  if (equals != 0 && equals != std::string_view::npos) {
    return Pair(text.substr(0, equals), text.substr(equals + 1));
  }
  return Error{concat(quote(text), " is not a pair"), concat("write one such as ", example),
               EINVAL};
}

}  // namespace

Result<Bytes> parse_amount(std::string_view text) {
  const Bytes size = TRY(parse_size(text));
  if (size >= kib(4)) return size;
  return Error{concat(quote(text), " is less than a page (a bare number is bytes)"),
               "give a unit, such as 512M", EINVAL};
}

Result<BytesByNode> parse_bytes_by_node(std::string_view text) {
  BytesByNode sizes;
  for (const std::string_view part : split(text, ',')) {
    const auto [name, size] = TRY(parse_pair(part, "0=1G,1=2G"));
    const auto node = parse_integer<uint16_t>(name);
    if (!node || sizes.contains(*node)) {
      return Error{concat(quote(name), " is not a NUMA node, or is named twice"),
                   "name each node once, by number, as in 0=1G,1=2G", EINVAL};
    }
    sizes[*node] = TRY(parse_amount(size));
  }
  return sizes;
}

Status add_huge_pages(Request& request, std::string_view text) {
  const auto [page, amount] = TRY(parse_pair(text, "2M=64M"));
  const Bytes page_size = TRY(parse_amount(page));
  request.huge_pages[page_size] = TRY(parse_amount(amount));
  return {};
}

Status add_devices(Request& request, std::string_view text) {
  const auto [kind, count] = TRY(parse_pair(text, "fpga=1"));
  const auto number = parse_integer<int>(count);
  if (!number || *number < 1) {
    return Error{concat(quote(count), " is not a count"), "ask for 1 device or more", EINVAL};
  }
  request.devices[std::string(kind)] = *number;
  return {};
}

Status add_label(Request& request, std::string_view text) {
  const auto [key, value] = TRY(parse_pair(text, "account=physics"));
  if (printable(text, kLongestLabel) != text || request.labels.size() == kMostLabels) {
    return Error{concat(quote(text), " cannot be a label"),
                 concat("give up to ", kMostLabels, " labels, of up to ", kLongestLabel,
                        " bytes of printable UTF-8 each"),
                 EINVAL};
  }
  request.labels[std::string(key)] = value;
  return {};
}

Result<CpuSet> parse_cpus(std::string_view text) {
  return parse_filled<CpuSet>(text);
}

Result<NodeSet> parse_nodes(std::string_view text) {
  return parse_filled<NodeSet>(text);
}

}  // namespace pinfold
