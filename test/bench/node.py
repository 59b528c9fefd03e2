"""The node that the measures run on: a QEMU guest, or a sandbox on this machine."""

import json
import os
from pathlib import Path

import cgroups
from racing import EMULATED, WORK

SCOPE = "/system.slice/pinfold.scope"  # the guest's, from pinfold-setup-cgroups


def is_v2():
    return "memory" not in cgroups.own()


def top(controller):
    """The directory in which a measure may make cgroups with a controller, or cgroups.UNIFIED."""
    if EMULATED:
        return Path(f"/sys/fs/cgroup{SCOPE}")
    return cgroups.own()[cgroups.UNIFIED].parent if is_v2() else cgroups.own()[controller]


def first_cpu_and_node():
    status = dict(line.split(":\t") for line in Path("/proc/self/status").read_text().splitlines()
                  if "_allowed_list" in line)
    return min(os.sched_getaffinity(0)), status["Mems_allowed_list"].split(",")[0].split("-")[0]


def cgroup_root(name):
    """The value of that key for a root called `name`, which stays between jobs."""
    return str(top(cgroups.UNIFIED) / name) if is_v2() else name


def config(name, **keys):
    """The configuration file of a Pinfold with its own state, spool and cgroup root."""
    keys = {"state_dir": f"{WORK}/{name}/state", "spool_dir": f"{WORK}/{name}/spool",
            "cgroup_root": cgroup_root(name)} | keys
    path = WORK / f"{name}.toml"
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()
                            if value is not None))
    return path
