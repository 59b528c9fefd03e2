"""What system and cluster tests import. test/README.md shows how it is used."""

import pytest

from harness.boots import LAYOUTS, MEMORY, NUMA
from harness.faults import OLD_KERNEL, fault, hide
from harness.kernel import alive, cgroup_of, cpus_of, id_set, wait_until
from harness.paths import BUILD, SOURCE, payload
from harness.sanitizers import unsanitized

MIB = 1 << 20
boots = pytest.mark.boots
long_on = pytest.mark.long_on

__all__ = ["BUILD", "LAYOUTS", "MEMORY", "MIB", "NUMA", "OLD_KERNEL", "SOURCE", "alive", "boots",
           "cgroup_of", "cpus_of", "fault", "hide", "id_set", "long_on", "payload", "unsanitized",
           "wait_until"]
