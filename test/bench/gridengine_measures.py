"""What test/bench/run measures under a real Grid Engine, which is the cell of the tests."""

import os
import shutil
import statistics
import sys
import time
from pathlib import Path

from racing import busy_seconds

TASKS = 12


def harness():
    """It finds the build directory when it is imported."""
    os.environ["TEST_BUILD"] = str(Path(shutil.which("pinfold-shepherd")).resolve().parent)
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    from harness import gridengine
    from harness.boots import BOOTS
    return gridengine, BOOTS["gridengine"]


def run_array(grid):
    """The elapsed time and the CPU time for each task, from when the first reaches the host.

    There is a slot for every task, so one scheduling run sends them all and no timer paces them.
    """
    def accounted():
        return grid.ACCOUNTING.read_text().splitlines() if grid.ACCOUNTING.exists() else []

    before = len(accounted())
    grid.call(f"qsub -t 1-{TASKS} -b y -shell n -o /dev/null -j y /bin/true", **grid.USER)
    while not any(grid.ACTIVE_JOBS.iterdir()):
        time.sleep(0.02)
    began, busy = time.perf_counter(), busy_seconds()
    while len(accounted()) < before + TASKS:
        if time.perf_counter() - began > 300:
            raise SystemExit("the array did not end: " + grid.call("qstat -f -explain E"))
        time.sleep(0.1)
    took = (time.perf_counter() - began) / TASKS, (busy_seconds() - busy) / TASKS
    grid.wait_until(lambda: not any(grid.ACTIVE_JOBS.iterdir()), "execd to clear up", pause=0.1)
    return took


def gridengine_array(rounds):
    """A trivial array task under Grid Engine"""
    grid, boot = harness()
    with open("/etc/passwd", "a") as passwd, open("/etc/group", "a") as group:
        passwd.write("ada:x:4100:4100::/:/bin/sh\n")
        group.write("ada:x:4100:\n")
    grid.config_link("node1").symlink_to(os.environ["PINFOLD_CONFIG"])
    cell = grid.Cell(boot)
    grid.set_queue(slots=TASKS)
    grid.set_host("node1", complex_values="NONE")
    # Without a shepherd_cmd, Debian starts sge_shepherd through a costly shell script.
    shepherds = {"stock Grid Engine": grid.PROGRAMS / "sge_shepherd",
                 "with Pinfold": grid.PREFIX / "bin/pinfold-shepherd"}
    runs = {name: [] for name in shepherds}
    for _ in range(1 + max(rounds // 12, 2)):
        for name, shepherd in shepherds.items():
            cell.configure(shepherd_cmd=shepherd)
            runs[name].append(run_array(grid))
    grid.call("qconf -ke node1")
    grid.call("qconf -km")

    # The first round warms the caches.
    stock, ours = (statistics.median(cpu for _, cpu in taken[1:]) for taken in runs.values())
    return {name: [elapsed for elapsed, _ in taken[1:]] for name, taken in runs.items()} | {
        "CPU time, stock": f"{1000 * stock:.1f} ms",
        "CPU time, with Pinfold": f"{1000 * ours:.1f} ms",
        "ratio of CPU time": f"{ours / stock:.2f}"}


ALL = [gridengine_array]
