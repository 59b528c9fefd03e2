"""The machines that tests run on. A boot costs about 20 seconds, so there are few."""

from typing import NamedTuple


class Boot(NamedTuple):
    layout: str  # of the cgroups; None for the machine that runs the harness
    shape: str = "1x2x1"  # sockets (one NUMA node each) x cores x threads
    systemd: bool = False
    options: str = "--node-mem 1024 --disk 512 --swap 256"  # more for test/guest/run
    pair: bool = False  # two machines, from test/guest/pair
    keeps_pace: bool = False  # its workloads are sized for the kernel's default speed


# Longest first, since they start in this order.
BOOTS = {
    "slurm": Boot("v2", "2x2x2", systemd=True),
    "v2": Boot("v2", "2x2x1"),
    "slurm-pair": Boot("v2", systemd=True, options="--node-mem 1536", pair=True),
    "gridengine-pair": Boot("v2", systemd=True, options="--node-mem 1536", pair=True),
    "needs-v2": Boot("v2", keeps_pace=True),
    "systemd": Boot("v2", systemd=True),
    "gridengine": Boot("v2", "2x2x1", systemd=True),
    "v1": Boot("v1", "2x2x1"),
    "gridengine-v1": Boot("v1", "2x2x1"),
    "slurmdbd": Boot("v2", systemd=True),
    "cpuset": Boot("cpuset"),
    "hybrid": Boot("hybrid", "1x2x2"),
    "needs-v1": Boot("v1", keeps_pace=True),
    "slurm-v1": Boot("v1", "2x2x2"),
    "systemd-hybrid": Boot("hybrid", systemd=True),
    "host": Boot(None),
    "isolated": Boot("v2", "1x4x1", options="--node-mem 1024 --kernel-arg isolcpus=2-3"),
}

LAYOUTS = ("v2", "v1", "hybrid", "cpuset")
MEMORY = ("v2", "v1", "hybrid")  # the layouts with more controllers than cpuset
NUMA = ("v2", "v1")  # CPUs 0-1 on node 0 and 2-3 on node 1, with 1 GiB each
