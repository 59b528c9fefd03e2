#include "execd_plugin/slurm/tools/private_dirs.h"

#include <strings.h>

#include "base/text.h"

namespace pinfold::slurm {
namespace {

bool has_key(std::string_view word, std::string_view key) {
  return word.size() >= key.size() && strncasecmp(word.data(), key.data(), key.size()) == 0;
}

void add_dirs(std::string_view list, std::vector<std::string>& directories) {
  for (const std::string_view member : split(list, ',')) {
    const size_t first = member.find('/');
    const size_t last = member.find_last_not_of("/\"' \t\r");
    if (first < last && last != std::string_view::npos) {
      directories.emplace_back(member.substr(first, last + 1 - first));
    }
  }
}

std::vector<std::string> or_default(std::vector<std::string> directories) {
  if (directories.empty()) directories = {"/tmp", "/dev/shm"};
  return directories;
}

}  // namespace

std::vector<std::string> private_dirs_in_conf(std::string_view text) {
  std::vector<std::string> directories;
  bool has_steps_inside = false;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view word : words(line.substr(0, line.find('#')))) {
      if (has_key(word, "Dirs=")) add_dirs(word, directories);
      for (const char* yes : {"true", "yes", "up", "1"}) {
        if (has_key(word, concat("EntireStepInNS=", yes))) has_steps_inside = true;
      }
    }
  }
  return has_steps_inside ? or_default(directories) : std::vector<std::string>();
}

std::vector<std::string> private_dirs_in_yaml(std::string_view text) {
  std::vector<std::string> directories;
  for (const std::string_view whole : split(text, '\n')) {
    std::string_view line = trim(whole.substr(0, whole.find('#')));
    if (line.starts_with('-')) line = trim(line.substr(1));
    // The second is a member of dir_confs.
    if (line.starts_with("dirs:") || line.starts_with("path:")) add_dirs(line, directories);
  }
  return or_default(directories);
}

}  // namespace pinfold::slurm
