// The directories of which each job has its own, where slurmstepd itself runs among them. Both
// functions take what the file says for any node.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pinfold::slurm {

// From job_container.conf. None, unless it has EntireStepInNS=true.
[[nodiscard]] std::vector<std::string> private_dirs_in_conf(std::string_view text);
// From namespace.yaml.
[[nodiscard]] std::vector<std::string> private_dirs_in_yaml(std::string_view text);

}  // namespace pinfold::slurm
