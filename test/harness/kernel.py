"""What the kernel says of processes and cgroups, read without Pinfold's help."""

import os
import re
import select
import time
from pathlib import Path

PATIENCE = 120  # seconds; an emulated guest on a busy host is very slow
RELEASE = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
KERNEL_THREAD = 0x200000  # PF_KTHREAD


def wait_until(condition, what=None, patience=PATIENCE):
    """Calls `condition` until its result is true, and returns that."""
    deadline = time.monotonic() + patience
    pause = 0.02
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
    return result


def wait_readable(file, what):
    watch = select.poll()
    watch.register(file, select.POLLIN)
    assert watch.poll(PATIENCE * 1000), f"gave up waiting for {what}"


def id_set(text):
    """'0-2,8' as {0, 1, 2, 8}."""
    ranges = [part.split("-") for part in text.strip().split(",") if part]
    return {i for ends in ranges for i in range(int(ends[0]), int(ends[-1]) + 1)}


def proc_file(pid, name):
    """The text of /proc/PID/NAME, or '' once the process is gone."""
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read().decode(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def stat_of(pid):
    """The fields of /proc/PID/stat from the state on."""
    return proc_file(pid, "stat").rpartition(")")[2].split()


def state_of(pid):
    return (stat_of(pid) or [None])[0]


def alive(pid):
    return state_of(pid) not in (None, "Z", "X")


def waits_in(pid, function):
    """Whether it sleeps beneath a kernel function with this in its name. wchan is 0 on some."""
    return state_of(pid) in ("S", "D") and function in proc_file(pid, "stack")


def threads_of(pid):
    return [int(path.name) for path in Path(f"/proc/{pid}/task").glob("*")]


def awaits_file_lock(pid):
    """Pinfold sleeps between its tries, and in this way nowhere else on a job's path."""
    return waits_in(pid, "nanosleep")


def await_wakeups(pid):
    """Waits until a sampler has woken a few times, and so has seen its job as it is now."""
    first = {}

    def wakeups():
        thread = threads_of(pid)[:2][-1]  # the second one takes the samples, once it is there
        status = proc_file(thread, "status")
        count = int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])
        return count - first.setdefault(thread, count)
    wait_until(lambda: wakeups() >= 4, "samples")


def cpus_of(pid):
    return os.sched_getaffinity(pid)


def cgroups_of(pid):
    """The process's cgroup by controller; '' stands for the v2 hierarchy."""
    lines = [line.split(":", 2) for line in proc_file(pid, "cgroup").splitlines()]
    return {name: path for _, names, path in lines for name in names.split(",")}


def cgroup_of(pid, controller="cpuset"):
    """The process's cgroup in the hierarchy that has the controller."""
    cgroups = cgroups_of(pid)
    return cgroups.get(controller, cgroups.get(""))


def hierarchies():
    """Mount points by mount option, which includes each v1 controller; '' stands for v2."""
    found = {}
    for line in proc_file("self", "mounts").splitlines():
        _, point, kind, options = line.split()[:4]
        point = Path(point.replace("\\040", " "))
        if kind == "cgroup2":
            found.setdefault("", point)
        elif kind in ("cgroup", "cpuset"):
            for option in options.split(","):
                found.setdefault(option, point)
    return found


def own_cgroups():
    """This process's cgroup directory in each hierarchy."""
    mounts = hierarchies()
    return {mounts[name] / path[1:] for name, path in cgroups_of("self").items() if name in mounts}


def subgroups(directory):
    return sorted(entry.name for entry in os.scandir(directory) if entry.is_dir())


def make_cgroup(directory):
    """Makes a cgroup that can take a process."""
    directory.mkdir()
    if not (directory / "cgroup.controllers").exists():
        for name in "cpus", "mems", "cpuset.cpus", "cpuset.mems":
            if (directory / name).exists():
                (directory / name).write_text((directory.parent / name).read_text())
    return directory


def remove_cgroups(directory):
    for path, _, _ in os.walk(directory, topdown=False):
        os.rmdir(path)


def pids():
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


# From 23.11, `scontrol reconfigure` starts a new slurmctld.
LASTING = "pinfold-anchor", "slurmctld", ": slurmscriptd"


def processes_since(earlier):
    """Command lines by pid of what is not in `earlier`, nor the kernel's or a system service's."""
    found = {}
    for pid in pids() - earlier:
        stat = stat_of(pid)
        if not stat or stat[0] in "ZX" or int(stat[6]) & KERNEL_THREAD:
            continue
        # A recent slurmd moves itself one level down.
        unit = (cgroup_of(pid, "name=systemd") or "").removesuffix("/slurmd")
        command = proc_file(pid, "cmdline").replace("\0", " ")
        in_service = unit.endswith(".service") and not unit.endswith("/guest.service")
        if not in_service and not command.startswith(LASTING):
            found[pid] = command
    return found
