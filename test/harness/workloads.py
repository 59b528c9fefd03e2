"""Jobs that use memory in different ways, for the test and the benchmark of advice."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness.paths import BUILD

PLENTY = 768  # MiB
PAUSE = 2  # seconds before the work, so that it meets the sampler at its usual pace


class Workload(NamedTuple):
    need: int  # in MiB, of its own data alone
    script: str
    prepare: str = ""
    warm: bool = False  # another cgroup has its data cached, in the run with plenty


def data(mib):
    return f"dd if=/dev/zero of=data bs=1M count={mib} status=none"


NUMBERS = "seq 1000000 1599999 | rev >data"
TABLE = """sqlite3 data 'create table t(k integer primary key, v);
    insert into t select value, zeroblob(3900) from generate_series(1, 12000)'"""
LOOKUPS = """sqlite3 data 'select sum(length(substr(v, 2))) from generate_series(1, 72000)
    join t on k = value * 7919 % 12000'"""

WORKLOADS = {
    "steady": Workload(48, "use fill 48 sweep 3000"),
    "spike": Workload(40, "use sleep 1300 fill 40 sleep 100 free - sleep 1200"),
    "spike at the end": Workload(40, "use sleep 1300 fill 40 sleep 100"),
    "sleeping": Workload(40, "use fill 40 sleep 3000"),
    "growing": Workload(64, "use" + " fill 8 sleep 300" * 8),
    "mapped file": Workload(64, "use map data probe 4000000", data(64)),
    "mapped file, cached before": Workload(64, "use map data probe 4000000 sleep 1500", data(64),
                                           warm=True),
    "locked file": Workload(64, "use lock data sleep 2000", data(64)),
    "file locked for a moment": Workload(40, "use sleep 1100 lock data", data(40)),
    "re-read file": Workload(64, "use" + " read data" * 12, data(64)),
    "streamed file": Workload(16, "use fill 16 sleep 1500 read data", data(320)),
    "written file": Workload(16, "use fill 16 sleep 2500 & sleep 1.5;" + data(320) + "; wait"),
    "spike while streaming": Workload(
        48, "use sleep 1500 read data & use sleep 1700 fill 48 free -; wait", data(320)),
    "shared memory": Workload(
        48, "dd if=/dev/zero of=/dev/shm/data bs=1M count=48 status=none; rm /dev/shm/data"),
    # All live at once, however long the machine takes to start them.
    "100 small processes": Workload(
        16, 'for i in $(seq 100); do sleep 600 & all="$all $!"; done; sleep 3; kill $all; wait'),
    "sort": Workload(32, "LC_ALL=C sort -S 32M -T . data", NUMBERS),
    "xz": Workload(16, "head -c 2M data | xz -3 -T1", NUMBERS),
    "SQLite": Workload(47, LOOKUPS, TABLE),
    "Python": Workload(48, "/usr/bin/python3 -S -c 'd = {i: str(i) for i in range(400000)}'"),
    "Java": Workload(64, f"java -Xmx48m -XX:+UseSerialGC -cp {BUILD}/test/bin Churn"),
}


@contextlib.contextmanager
def prepared(workload, disk):
    """A directory on the disk, with the workload's data."""
    directory = disk / "workload"
    directory.mkdir()
    try:
        subprocess.run(workload.prepare, shell=True, cwd=directory, check=True)
        yield directory
    finally:
        shutil.rmtree(directory)
        Path("/dev/shm/data").unlink(missing_ok=True)


def run(node, workload, directory, mib, options=""):
    """Runs it in so many MiB, with nothing cached, and returns its report."""
    if not workload.prepare:
        (directory / "data").unlink(missing_ok=True)
    os.sync()
    Path("/proc/sys/vm/drop_caches").write_text("1")
    if workload.warm and mib == PLENTY:
        (directory / "data").read_bytes()
    return node.run(f"--quiet --mem {mib}M {options}", "sh", "-ec",
                    f"sleep {PAUSE}; {workload.script}", cwd=directory, status=None,
                    stdout=subprocess.DEVNULL).report


def advice(node, report):
    """In MiB, from the job's page. Without advice, the job keeps what it had."""
    page = node.pinfold(f"report --job {report['job']}").out
    found = re.search(r"ask for --mem (\d+)M", page)
    return int(found[1]) if found else PLENTY


def next_step(mib):
    """Of the sizes that advice uses."""
    return min(step for power in range(11) for step in (2 << power, 3 << power) if step >= mib)
