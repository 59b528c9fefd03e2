#include "settings.h"

#include <string.h>

#include <slurm/slurm.h>

// SPANK has no call for them. Slurm's own plugins read this variable, whose type is public.
extern slurm_conf_t slurm_conf __attribute__((weak));

struct settings slurm_settings(void) {
  struct settings settings = {0};
  if (&slurm_conf == NULL) return settings;
  settings.cluster = slurm_conf.cluster_name;
  const char* storage = slurm_conf.accounting_storage_type;
  settings.has_database = storage != NULL && strstr(storage, "slurmdbd") != NULL;
  settings.early_prolog = (slurm_conf.prolog_flags & PROLOG_FLAG_ALLOC) != 0;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
  settings.run_in_job = (slurm_conf.prolog_flags & PROLOG_FLAG_RUN_IN_JOB) != 0;
  settings.contain_spank = (slurm_conf.conf_flags & CONF_FLAG_CONTAIN_SPANK) != 0;
#endif
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  settings.linux_namespaces =
      slurm_conf.namespace_plugin != NULL && strstr(slurm_conf.namespace_plugin, "linux") != NULL;
#endif
  return settings;
}
