// The settings of slurm.conf that change where and when Slurm calls a plugin.
#pragma once

#include <stdbool.h>

struct settings {
  const char* cluster;    // can be NULL
  bool has_database;      // AccountingStorageType=accounting_storage/slurmdbd
  bool early_prolog;      // PrologFlags=Alloc, or a flag that implies it
  bool run_in_job;        // PrologFlags=RunInJob
  bool contain_spank;     // SlurmdParameters=contain_spank
  bool linux_namespaces;  // NamespaceType=namespace/linux
};

// Those that this slurmd or slurmstepd runs with.
struct settings slurm_settings(void);
