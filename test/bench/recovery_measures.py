"""What other jobs cost a start: stuck ones a refusal, and shared ones a dedicated launch."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cgroups
import node
from measures import end, idle_job
from racing import command, race

STUCK_JOBS = 10
SHARED_JOBS = 40


def listed(config):
    lines = subprocess.check_output(["pinfold", "ps", "--json", "--config", config]).splitlines()
    return [json.loads(line) for line in lines]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextlib.contextmanager
def frozen_disk():
    """Yields a shell command that leaves a process which SIGKILL does not end while this lasts."""
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    from harness import disks  # it needs pytest, which a native run does not
    volume = disks.make_ext4_volume()
    with disks.frozen(volume):
        yield f"(: >{volume}/$$) & until grep -q ') D' /proc/$!/stat; do sleep 0.1; done"


@contextlib.contextmanager
def frozen_cgroup():
    """The same without a mount: a v1 freezer that is not the job's holds a process as firmly."""
    trap = node.top("freezer") / "trap"
    cgroups.make(trap)
    (trap / "freezer.state").write_text("FROZEN")
    try:
        yield f"sleep 999 & echo $! >{trap}/cgroup.procs; sleep 0.1"
    finally:
        (trap / "freezer.state").write_text("THAWED")


def refusal(rounds):
    """A start that does not fit"""
    in_guest = Path("/.guest").is_dir()
    if node.is_v2() and not in_guest:
        return {"not measured": "needs v1 or a guest"}
    cpu = str(node.first_cpu_and_node()[0])
    none, ten = (node.config(name, kill_timeout="300ms") for name in ("unstuck", "stuck"))
    # The request is for every CPU. One of them is held by a live job, and by each stuck one.
    live = [idle_job("--config", config, "--cpus", cpu) for config in (none, ten)]
    request = f"--threads {len(os.sched_getaffinity(0))} -- /bin/true".split()
    with frozen_disk() if in_guest else frozen_cgroup() as get_stuck:
        for _ in range(STUCK_JOBS):
            subprocess.run(["pinfold", "run", "--config", ten, "--cpus", cpu, "--", "sh", "-c",
                            get_stuck], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times = race({
            name: command("pinfold", "run", "--config", config, *request, status=125)
            for name, config in [("beside no stuck job", none),
                                 (f"beside {STUCK_JOBS} stuck jobs", ten)]}, rounds)
        assert [job["state"] for job in listed(ten)].count("stuck") == STUCK_JOBS
    for job in live:
        end(job)
    wait_until(lambda: not listed(ten))
    return times


def shared_jobs(rounds):
    """Moving a shared job away and back"""
    empty, crowded = node.config("unshared"), node.config("shared")
    ids = [f"{number}.1" for number in range(1, SHARED_JOBS + 1)]
    jobs = [idle_job("--config", crowded, "--job", name) for name in ids]
    wide = listed(crowded)[0]["cpus"]
    dedicated = idle_job("--config", crowded, "--cores", "1")
    [narrow] = {job["cpus"] for job in listed(crowded) if job["grant"]["class"] == "shared"}
    end(dedicated)
    assert narrow != wide
    time.sleep(5)  # until the samples have reached their usual interval

    def bare():
        return float(subprocess.check_output([
            "cpuset_writes", narrow, wide, node.top("cpuset") / "shared",
            *(f"{name}/cpuset.cpus" for name in ids)]))

    def launch(config):
        return command("pinfold", "run", "--config", config, *"--cores 1 -- /bin/true".split())

    times = race({"bare": bare, "alone": launch(empty), "beside": launch(crowded)}, rounds)
    for job in jobs:
        end(job)
    alone, beside = (statistics.median(times[name]) for name in ("alone", "beside"))
    return {"two bare cpuset writes": [took / SHARED_JOBS for took in times["bare"]],
            "added to a launch": [(took - alone) / SHARED_JOBS for took in times["beside"]],
            "the launch alone": f"{1000 * alone:.2f} ms",
            f"beside {SHARED_JOBS} shared jobs": f"{1000 * beside:.2f} ms"}


ALL = [refusal, shared_jobs]
