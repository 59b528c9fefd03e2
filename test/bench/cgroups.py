"""This process's cgroups, and a sandbox beneath them for a benchmark that runs without a guest."""

import contextlib
import errno
import os
import signal
import time
from pathlib import Path

UNIFIED = ""  # the name of the v2 hierarchy in /proc/self/cgroup
V2_CONTROLLERS = {"cpuset", "cpu", "io", "memory", "pids"}


def own():
    """The directory of this process's cgroup, by v1 controller or UNIFIED."""
    mounts = {}
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        _, _, _, top, point, *_, kind, _, options = line.split()
        if kind in ("cgroup", "cgroup2"):
            names = options.split(",") if kind == "cgroup" else [UNIFIED]
            mounts |= {name: (top, point) for name in names}
    directories = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, names, cgroup = line.split(":", 2)
        for name in names.split(","):
            if name in mounts and not name.startswith("name="):
                top, point = mounts[name]
                directories[name] = point / Path(cgroup).relative_to(top)
    return directories


def make(directory):
    """Makes a cgroup in which a child gets the controllers, or the v1 cpuset, of its parent."""
    directory.mkdir()
    if (directory / "cgroup.clone_children").exists() and (directory / "cpuset.cpus").exists():
        for name in ("cpuset.cpus", "cpuset.mems"):
            (directory / name).write_text((directory.parent / name).read_text())
        (directory / "cgroup.clone_children").write_text("1")
    elif (directory / "cgroup.controllers").exists() and "memory" not in own():
        switch(directory, "+", offered(directory))


def offered(directory):
    return V2_CONTROLLERS & set((directory / "cgroup.controllers").read_text().split())


def switch(directory, sign, controllers):
    (directory / "cgroup.subtree_control").write_text(" ".join(sign + c for c in controllers))


def enter(directory):
    (directory / "cgroup.procs").write_text("0")


def remove(tops):
    """Kills whatever an interrupted measure has left in these cgroups, and removes them."""
    deadline = time.monotonic() + 60
    while groups := [Path(path) for top in tops for path, _, _ in os.walk(top, topdown=False)]:
        for group in groups:
            try:
                if (group / "freezer.state").exists():
                    (group / "freezer.state").write_text("THAWED")
                for pid in (group / "cgroup.procs").read_text().split():
                    os.kill(int(pid), signal.SIGKILL)
                group.rmdir()
            except OSError as error:
                if error.errno not in (errno.EBUSY, errno.ENOENT, errno.ENODEV, errno.ESRCH):
                    raise
        if time.monotonic() > deadline:
            raise SystemExit(f"{groups[0]} still holds a process that SIGKILL does not end")


@contextlib.contextmanager
def handing_down(home, name):
    """A v2 cgroup hands controllers down only while it holds no process, so we step aside."""
    missing = offered(home) - set((home / "cgroup.subtree_control").read_text().split())
    if not missing:
        yield
        return
    if (home / "cgroup.procs").read_text().split() != [str(os.getpid())]:
        raise SystemExit(f"{home} holds other processes. Start the benchmark in a cgroup of its "
                         "own: systemd-run --scope -p Delegate=yes test/bench/run ...")
    (home / name).mkdir()
    enter(home / name)
    try:
        switch(home, "+", missing)
        yield
    finally:
        switch(home, "-", missing)
        enter(home)
        (home / name).rmdir()


@contextlib.contextmanager
def sandbox():
    """New cgroups beneath ours, for a child to enter. On v2, jobs get a cgroup beside the child."""
    name = f"pinfold-bench-{os.getpid()}"
    homes = own()
    tops = {home / name for home in homes.values()}
    with contextlib.ExitStack() as stack:
        if "memory" not in homes:
            stack.enter_context(handing_down(homes[UNIFIED], f"{name}-parent"))
        stack.callback(remove, tops)
        for top in tops:
            make(top)
        if "cpu" in homes:
            # The caller's nice value would otherwise count only inside the sandbox.
            (homes["cpu"] / name / "cpu.shares").write_text(str(round(1024 / 1.25 ** os.nice(0))))
        if "memory" in homes:
            yield tops
        else:
            (homes[UNIFIED] / name / "driver").mkdir()
            yield [homes[UNIFIED] / name / "driver"]
