#include "execd_plugin/pam/options.h"

#include "base/text.h"

namespace pinfold::pam {
namespace {

Status read_option(std::string_view word, Options& options) {
  const size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  const std::string_view value = equals == std::string_view::npos ? "" : word.substr(equals + 1);
  if (word == "jobs-only") {
    options.jobs_only = true;
  } else if (name == "groups" && !value.empty()) {
    for (const std::string_view group : split(value, ',')) options.groups.emplace_back(group);
  } else if (name == "service" && !value.empty()) {
    options.service = value;
  } else if (name == "config" && value.starts_with('/')) {
    options.config = value;
  } else if (name == "timeout" && parse_duration(value).value_or({}) > Duration{}) {
    options.timeout = *parse_duration(value);
  } else {
    return Error{
        concat(quote(word), " is not an option of ", kModule),
        "choose from jobs-only, groups=NAME,..., service=NAME, config=/FILE and timeout=TIME"};
  }
  return {};
}

}  // namespace

Options parse_options(const std::vector<std::string_view>& words) {
  Options options;
  for (const std::string_view word : words) {
    if (const Status read = read_option(word, options); !read)
      options.mistakes.push_back(read.error());
  }
  return options;
}

}  // namespace pinfold::pam
