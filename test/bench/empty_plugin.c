// The floor of a Slurm plugin that has a prolog and an epilog: both do nothing.
#include <slurm/spank.h>

SPANK_PLUGIN(empty, 1)

int slurm_spank_job_prolog(spank_t spank, int count, char** options) {
  (void)spank;
  (void)count;
  (void)options;
  return 0;
}

int slurm_spank_job_epilog(spank_t spank, int count, char** options) {
  return slurm_spank_job_prolog(spank, count, options);
}
