"""A real Slurm, seen as its users and its master see it."""

import base64
import functools
import gzip
import json
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import boots, kernel
from harness.paths import BUILD, SOURCE

PLUGSTACK = Path("/etc/slurm/plugstack.conf")
CONFIG = Path("/run/pinfold-under-slurm.toml")  # a link to that of the test's own node
PLUGIN = f"required {BUILD}/spank_pinfold.so config={CONFIG} extra-interval=1s"
LOGS = Path("/var/log/slurm")
PATIENCE = 240  # seconds; a job passes through a dozen processes, and Slurm's own timers

also_on_v1 = boots("slurm", "slurm-v1")
only = pytest.mark.only  # only(MODE), for a test that the other mode would merely repeat


def wait_until(condition, what):
    """Rests twice as long as each look took, since asking the master competes with the job."""
    def look():
        began = time.monotonic()
        return condition() or time.sleep(2 * (time.monotonic() - began))
    return kernel.wait_until(look, what, PATIENCE)


@functools.cache
def release():
    """Of this machine's Slurm, as in "22.05". Empty if it has none."""
    slurmd = shutil.which("slurmd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not slurmd:
        return ""
    return re.search(r"\d+\.\d+", subprocess.check_output([slurmd, "-V"], text=True))[0]


def bring_up(mode, *conf, options=(), plugin=PLUGIN):
    lines = [word for line in conf for word in ("--conf", line)]
    subprocess.run([SOURCE / "test/cluster/slurm-up", mode, *options, "--plugin", plugin, *lines],
                   check=True)


def ours_in(field):
    """Pinfold's part of an AdminComment or an Extra."""
    if field.startswith("{"):
        return json.loads(field).get("pinfold")
    return next((json.loads(word[8:]) for word in field.split() if word.startswith("pinfold={")),
                None)


def requests():
    """How many of each kind slurmctld has had, of the kinds that Pinfold sends."""
    kinds = "JOB_INFO_SINGLE", "UPDATE_JOB", "NODE_INFO_SINGLE", "UPDATE_NODE"
    shown = subprocess.check_output(["sdiag"], text=True)
    counts = dict(re.findall(r"REQUEST_(\w+) +\( *\d+\) count:(\d+)", shown))
    return Counter({kind: int(counts.get(kind, 0)) for kind in kinds})


def accounts(job, *columns):
    """The rows that slurmdbd has on a job, one for each run and component."""
    rows = subprocess.check_output(
        ["sacct", "-XPnD", "-j", str(job), "-o", ",".join(columns)], text=True).splitlines()
    return [row.split("|", len(columns) - 1) for row in rows]


def jobstats_in(field):
    """As jobstats unpacks it."""
    assert field.startswith("JS1:"), field
    return json.loads(gzip.decompress(base64.b64decode(field[4:])))


def _fields(text):
    whole_lines = re.findall(r"^ +(AdminComment|Extra|Reason)=(.*?) *$", text, re.M)
    return dict(re.findall(r"(\w+)=(\S*)", text)) | dict(whole_lines)


class Slurm:
    """The running cluster, with the test's node as its Pinfold."""

    def __init__(self, mode, node, user, plugin=PLUGIN):
        self._plugin = plugin
        self.native = "task/cgroup" in Path("/etc/slurm/slurm.conf").read_text()
        self.mode = mode
        self.node = node
        self.user = user
        self._jobs = []
        self._plugstack_time = PLUGSTACK.stat().st_mtime
        self._log_start = {log: log.stat().st_size for log in LOGS.glob("slurm*d.log")}
        CONFIG.unlink(missing_ok=True)
        CONFIG.symlink_to(node.config)

    def as_user(self, words, *more, **options):
        """Starts one of Slurm's commands."""
        return self.node.background(*words.split(), *more, user=self.user, group=self.user,
                                    **options)

    def scontrol(self, words, *more):
        return self.node.call("scontrol", *words.split(), *more).out

    def submit(self, options, script, *more, hold=False, **popen):
        """With `hold`, the script's input ends only at the job's release()."""
        gate = None
        if hold:
            path = self.node.scratch / f"gate-{len(self._jobs)}"
            os.mkfifo(path)
            gate = open(path, "r+b", buffering=0)
            script = f"exec <{path}\n{script}"
        sbatch = self.as_user(f"sbatch --parsable -o %j.out -e %j.err {options}", *more,
                              "--wrap", script, **popen)
        return self.job(int(sbatch.ends().out), gate)

    def job(self, number, gate=None):
        self._jobs.append(Job(self, number, gate))
        return self._jobs[-1]

    def restart_slurmd(self):
        self.node.call("systemctl", "restart", "slurmd")
        wait_until(lambda: not self.node.call("scontrol", "show", "slurmd", status=None).returncode,
                   "slurmd to load its plugins")

    def reconfigure(self):
        """From 23.11 a new slurmd takes over, and a signal that comes meanwhile is lost."""
        old = int(self.node.call("systemctl", "show", "--value", "-p", "MainPID", "slurmd").out)
        self.scontrol("reconfigure")
        if release() >= "23.11":
            wait_until(lambda: not kernel.alive(old), "the old slurmd to end")

    def host(self):
        return _fields(re.sub(r"\+(DYNAMIC_NORM|PLANNED)", "", self.scontrol("show node node1")))

    def free(self, resource):
        """By NUMA node, from the node's Extra."""
        zones = (ours_in(self.host().get("Extra", "")) or {}).get("zones", [])
        return [entry["available"] for zone in zones for entry in zone["resources"]
                if entry["name"] == resource]

    def diagnosis(self):
        """What `pinfold doctor slurm` finds, as lines of "level: message"."""
        findings = self.node.pinfold("doctor --json slurm", status=None).out.splitlines()
        return "\n".join("{level}: {message}".format(**json.loads(line)) for line in findings)

    def notes(self):
        return [*self.node.state_dir.glob("slurm/[0-9]*")]

    def await_idle(self):
        wait_until(lambda: not self.node.call("squeue", "-h").out, "the last job's end")

    def log(self):
        """What the daemons have logged during this test."""
        return "".join(log.read_bytes()[start:].decode(errors="replace")
                       for log, start in self._log_start.items())

    def close(self):
        """Checks that the node is up and nothing is noted, and readies it for the next test."""
        print(self.log())
        for job in self._jobs:
            print(f"job {job.id}: {job.out}{job.err}")
            job.open_gate()
        # A node that was just resumed is said not to respond until slurmctld has asked it.
        wait_until(lambda: "NOT_RESPONDING" not in self.host()["State"], "the node to respond")
        state = self.host()["State"]
        if state != "IDLE" or self.node.call("squeue", "-h").out:  # a suspended job leaves it idle
            self.node.call("scancel", "--user", self.user)
            self.await_idle()
            state = self.host()["State"]
            self.node.call("scontrol", "update", "nodename=node1", "state=resume", status=None)
        if PLUGSTACK.read_text().strip() != self._plugin:
            PLUGSTACK.write_text(self._plugin + "\n")
        # Or the doctor would tell the next test to restart slurmd.
        os.utime(PLUGSTACK, (self._plugstack_time,) * 2)
        assert state == "IDLE", state
        if "RunInJob" in Path("/etc/slurm/slurm.conf").read_text():  # Slurm does not await ours
            wait_until(lambda: not self.notes(), "the last epilog")
        assert not self.notes()
        # From 26.05 a job's cgroup is named "s" and an opaque id in capitals.
        tops = "system.slice/*slurmstepd.scope", "*/slurm*/uid_*"
        assert not [job for top in tops for name in ("job_*", "s[0-9A-Z]*")
                    for job in Path("/sys/fs/cgroup").glob(f"{top}/{name}")]


class Job:
    def __init__(self, slurm, number, gate):
        self.slurm = slurm
        self.id = number
        self._gate = gate

    def _text(self, suffix):
        path = self.slurm.node.scratch / f"{self.id}.{suffix}"
        return path.read_text() if path.exists() else ""

    @property
    def out(self):
        return self._text("out")

    @property
    def err(self):
        return self._text("err")

    def lines(self, count=1):
        """Waits for the first `count` lines of its output."""
        wait_until(lambda: self.out.count("\n") >= count, f"output from job {self.id}")
        return self.out.splitlines()[:count]

    def pid(self):
        """The first line of its output."""
        return int(self.lines()[0])

    def memory_limit(self, pid):
        """In force on the job's cgroup above `pid`, whoever made that."""
        mounts = kernel.hierarchies()
        group = Path(str(mounts.get("memory", mounts.get(""))) + kernel.cgroup_of(pid, "memory"))
        [top] = [up.parent for up in (group, *group.parents)
                 if up.name.startswith("step_") or up.parent.name == f"{self.id}.1"]
        return int(next(top.glob("memory.limit_in_bytes"), top / "memory.max").read_text())

    def open_gate(self):
        if self._gate:
            self._gate.close()

    def release(self):
        """Ends its input, and returns its report."""
        self.open_gate()
        return self.report()

    def reports(self):
        return [report for report in self.slurm.node.reports() if report["job"] == self.id]

    def report(self):
        """Waits for its only report."""
        [report] = wait_until(self.reports, f"the report of job {self.id}")
        return report

    def show(self):
        """The master's record of it."""
        shown = self.slurm.scontrol(f"show job {self.id}")
        records = map(_fields, re.split(r"\n(?=JobId=)", shown))
        return next(record for record in records if record.get("JobId") == str(self.id))

    def ended(self):
        """Waits until the master is done with it, and returns that record."""
        def record():
            shown = self.show()
            return shown["JobState"] not in ("PENDING", "RUNNING", "COMPLETING") and shown
        return wait_until(record, f"the end of job {self.id}")

    def summary(self):
        return ours_in(self.ended()["AdminComment"])
