#include "execd_plugin/slurm/reply.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::slurm {
namespace {

std::string take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(line.size(), word.size() + 1));
  return std::string(word);
}

}  // namespace

std::vector<std::string> helper_command(std::vector<std::string> words) {
  std::erase_if(words, [](const std::string& word) { return word.find('=') + 1 == word.size(); });
  words.insert(words.begin(), "pinfold-slurm");
  return words;
}

void Reply::log(const Status& status) {
  if (!status) for_admin.push_back(printable(status.error().text(), 1024));
}

std::string encode(const Reply& reply) {
  std::string text = concat("leaf ", reply.leaf, '\n');
  for (const std::string& door : reply.procs_files) text += concat("door ", door, '\n');
  for (const auto& [name, value] : reply.environment)
    text += concat("set ", name, ' ', value, '\n');
  for (const auto& [variable, names] : reply.gpu_variables) {
    for (const auto& [index, name] : names) {
      text += concat("gpu ", variable, ' ', index, ' ', name, '\n');
    }
  }
  for (const std::string& line : reply.for_user) text += concat("say ", line, '\n');
  for (const std::string& line : reply.for_admin) text += concat("log ", line, '\n');
  return text;
}

Reply decode_reply(std::string_view text) {
  Reply reply;
  for (std::string_view line : split(text, '\n')) {
    const std::string kind = take_word(line);
    if (kind == "leaf") reply.leaf = line;
    if (kind == "door") reply.procs_files.emplace_back(line);
    if (kind == "say") reply.for_user.emplace_back(line);
    if (kind == "log") reply.for_admin.emplace_back(line);
    if (kind != "set" && kind != "gpu") continue;
    const std::string variable = take_word(line);
    std::string& value = kind == "set" ? reply.environment[variable]
                                       : reply.gpu_variables[variable][take_word(line)];
    value = line;
  }
  return reply;
}

std::string translate(std::string_view list, const GpuNames& names) {
  std::vector<std::string_view> members = split(list, ',');
  for (std::string_view& member : members) {
    if (const auto name = names.find(std::string(member)); name != names.end()) {
      member = name->second;
    }
  }
  return join(members, ",");
}

}  // namespace pinfold::slurm
