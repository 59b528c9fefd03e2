// Where a sample's figures come from. Each source adds its own, and leaves unknown what it cannot
// read. They differ in cost, so a caller uses only those that it needs.
#pragma once

#include "cgroup/files.h"
#include "cgroup/tree.h"
#include "device/account.h"
#include "sample/sample.h"

namespace pinfold::sample {

// Starts a sample now, with memory, swap and threads. It reads a few files of the job's cgroup.
[[nodiscard]] Sample from_cgroup(const cgroup::Tree& job);

// Adds the same figures to a sample that has begun, and the reading that the need is made of.
void add_memory(Sample& sample, const cgroup::Files& job);

// Adds the number of processes. It lists every cgroup beneath the job's.
void add_processes(Sample& sample, const cgroup::Tree& job);

// Adds the loads from the account that the job's device helper saved, so no driver is called.
// It adds none if the account is older than `max_age`.
void add_gpus(Sample& sample, const device::Account& account, Duration max_age);

}  // namespace pinfold::sample
