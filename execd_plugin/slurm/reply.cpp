#include "execd_plugin/slurm/reply.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::slurm {

std::vector<std::string> helper_command(std::vector<std::string> words) {
  std::erase_if(words, [](const std::string& word) { return word.find('=') + 1 == word.size(); });
  words.insert(words.begin(), "pinfold-slurm");
  return words;
}

void Reply::log(const Status& status) {
  if (!status) for_admin.push_back(printable(status.error().text(), 1024));
}

helper::Reply to_fields(const Reply& reply) {
  helper::Reply fields{{"leaf", reply.leaf}};
  for (const std::string& path : reply.procs_files) fields.push_back({"door", path});
  std::ranges::move(scratch::to_fields(reply.private_view), std::back_inserter(fields));
  for (const auto& [name, value] : reply.environment) {
    fields.push_back({"set", concat(name, ' ', value)});
  }
  for (const auto& [variable, names] : reply.gpu_variables) {
    for (const auto& [index, name] : names) {
      fields.push_back({"gpu", concat(variable, ' ', index, ' ', name)});
    }
  }
  for (const auto& [variable, filter] : reply.gpu_filters) {
    fields.push_back({"after", concat(variable, ' ', filter)});
  }
  for (const std::string& line : reply.for_user) fields.push_back({"say", line});
  for (const std::string& line : reply.for_admin) fields.push_back({"log", line});
  return fields;
}

Reply from_fields(const helper::Reply& fields) {
  Reply reply{.private_view = scratch::view_in(fields)};
  for (const auto& [name, value] : fields) {
    if (name == "leaf") reply.leaf = value;
    if (name == "door") reply.procs_files.push_back(value);
    if (name == "say") reply.for_user.push_back(value);
    if (name == "log") reply.for_admin.push_back(value);
    if (name != "set" && name != "gpu" && name != "after") continue;
    std::string_view rest = value;
    const std::string variable(take_word(rest));
    std::string& target = name == "set" ? reply.environment[variable]
                          : name == "after"
                              ? reply.gpu_filters[variable]
                              : reply.gpu_variables[variable][std::string(take_word(rest))];
    target = rest;
  }
  return reply;
}

}  // namespace pinfold::slurm
