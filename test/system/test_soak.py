"""Many mixed jobs while shepherds and the agent are killed at random. `make soak` runs 5,000."""

import collections
import os
import random
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import BUILD, NUMA, boots, fault, kernel, long_on, payload, wait_until
from harness.agent import Agent
from harness.sanitizers import SANITIZED
from harness.strays import is_locked

WORKERS = 3  # of four cores, so that a dead job is soon in the way of a live one
# Each request, its weight, and whether it has CPUs to itself.
REQUESTS = [("--cores 1", 3, True), ("--cores 1 --mem 32M --pids 64", 4, True),
            ("--threads 1 --time 1h", 1, True), ("", 3, False), ("--mem 32M", 1, False),
            ("--class reclaimed", 1, False)]
MOST_STEPS = 50  # about as many changes as a run makes, on the layout that needs the most
KILLED = -signal.SIGKILL
REFUSED = 125


class Job:
    """One run, whose kinds are the methods of KINDS. Each returns the exit to be reported."""

    def __init__(self, soak, number):
        self.soak = soak
        self.id = f"{number}.1"
        self.random = random.Random(f"{soak.seed}/{number}")
        self.request, _, dedicated = self.random.choices(REQUESTS, [r[1] for r in REQUESTS])[0]
        self.claim = [payload("claim"), str(soak.node.scratch) if dedicated else "-"]
        self.lock = soak.node.scratch / f"lock{number}"

    def spawn(self, words, *command, env=None, stdin=subprocess.DEVNULL):
        argv = [BUILD / "pinfold", *words.split(), "--job", self.id]
        if words.startswith(("run", "join")):
            argv += ["--", *self.claim, *command]
        return subprocess.Popen(argv, env=self.soak.node.env | (env or {}), stdin=stdin,
                                stdout=self.soak.log, stderr=self.soak.log)

    def call(self, *words, **options):
        return self.spawn(*words, **options).wait()

    def stray(self, hoppers=0):
        """A hopper that waited for the next sweep would take most of the emulator's time."""
        weights = {"daemon": 8, "stopped": 2, "threads": 1, "hopper": hoppers}
        return payload("stray"), self.random.choices([*weights], weights.values())[0], self.lock

    def ended(self, status, expected, reason="exited"):
        if status == REFUSED:
            return "refused"
        assert status == expected, f"job {self.id} ended with {status}"
        assert not self.lock.exists() or not is_locked(self.lock), f"job {self.id} has survivors"
        return reason

    def plain(self):
        return self.ended(self.call(f"run --quiet {self.request}"), 0)

    def littering(self):
        return self.ended(self.call(f"run --quiet {self.request}", *self.stray(hoppers=1)), 0)

    def overrunning(self):
        self.claim[1] = "-"
        return self.ended(self.call("run --quiet --mem 4M", payload("hold"), "8"), 137, "oom")

    def in_three_steps(self):
        if self.call(f"start {self.request} --owner {os.getpid()}") == REFUSED:
            return "refused"
        assert self.call("join", *self.stray()) == 0
        status = self.call("finish --quiet", env=self.random.choice([{}, self.crash()]))
        return self.ended(self.call("finish --quiet") if status == KILLED else status, 0)

    def crash(self):
        return fault("kill", nth=self.random.randint(1, MOST_STEPS))

    def crashing(self):
        status = self.call(f"run --quiet {self.request}", *self.stray(), env=self.crash())
        return "any" if status == KILLED else self.ended(status, 0)

    def orphaned(self):
        with self.spawn(f"run --quiet {self.request}", *self.stray(),
                        stdin=subprocess.PIPE) as shepherd:
            wait_until(lambda: self.lock.exists() or shepherd.poll() is not None)
            shepherd.kill()
        return "refused" if shepherd.returncode == REFUSED else "lost"

    KINDS = {plain: 70, littering: 12, overrunning: 1, in_three_steps: 4, crashing: 9, orphaned: 4}

    def run(self):
        return self.random.choices([*self.KINDS], self.KINDS.values())[0](self)


def footprint(agent):
    """Its private memory in KiB, and its descriptors."""
    status = kernel.proc_file(agent.process.pid, "status")
    return (int(re.search(r"RssAnon:\s*(\d+)", status)[1]),
            len(os.listdir(f"/proc/{agent.process.pid}/fd")))


def memory_cgroups():
    """Those that the kernel keeps, the removed but dying ones included."""
    return int(re.search(r"^memory\s+\d+\s+(\d+)", open("/proc/cgroups").read(), re.M)[1])


class Soak:
    def __init__(self, node, seed):
        self.node = node
        self.seed = seed
        self.log = open(node.dir / "log", "a+")
        # A page of the log that a job was first to write would keep that job's memory cgroup.
        node.call("fallocate", "--keep-size", "--length", "4M", self.log.name)
        # One agent lives through it all and is measured. The other is killed, and sweeps each time
        # it starts.
        self.steady = Agent(node, "steady.sock")
        self.mortal = Agent(node)
        self.agent_kills = 0
        self.agents = threading.Lock()
        self.failed = False

    def run_job(self, number):
        if self.failed:
            return None
        if number % 100 == 0:
            print(f"job {number}: {self.gauges()}", flush=True)
        job = Job(self, number)
        try:
            chance = job.random.random()
            with self.agents:
                if chance < 0.02:
                    self.restart_agent()
                elif chance < 0.12:
                    self.steady.get("/v1/jobs" if chance < 0.1 else "/v1/zones")
            return job.run()
        except BaseException:
            self.failed = True
            raise

    def gauges(self):
        memory, descriptors = footprint(self.steady)
        return (f"the agent has {memory} KiB and {descriptors} descriptors, "
                f"and the kernel {memory_cgroups()} memory cgroups")

    def restart_agent(self):
        self.mortal.process.kill()
        self.mortal.process.ends(KILLED)
        self.mortal = Agent(self.node)
        self.agent_kills += 1

    def run(self, numbers):
        """What each job's report must say, once a last sweep has left nothing."""
        with ThreadPoolExecutor(WORKERS) as pool:
            expected = dict(zip(numbers, pool.map(self.run_job, numbers)))
        self.restart_agent()
        agents = {self.steady.process.pid, self.mortal.process.pid}
        wait_until(lambda: not self.node.leftovers(besides=agents), "the sweep to clear all")
        return expected


def check_reports(reports, expected, log):
    ran = collections.Counter(map(int, re.findall(r"ran (\d+)\.1\n", log)))
    by_job = collections.defaultdict(list)
    for report in reports:
        by_job[report["job"]].append(report["exit"]["reason"])
        assert report["exit"]["code"] != 99 and report["rogues"]["stuck"] == [], report
    assert len({report["run_id"] for report in reports}) == len(reports)
    assert set(by_job) <= set(expected) and set(ran.values()) == {1}
    for number, reason in expected.items():
        if reason == "refused":
            assert not by_job[number] and not ran[number], number
        elif reason == "any":
            assert ran[number] <= len(by_job[number]) <= 1, number
        else:
            assert by_job[number] == [reason] and ran[number], number


@pytest.fixture
def small_pages():
    """A transparent huge page would add 2 MiB to the agent at some moment, and look like a leak."""
    switch = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    before = re.search(r"\[(\w+)", switch.read_text())[1]
    switch.write_text("never")
    yield
    switch.write_text(before)


@boots(*NUMA)
@long_on("v1")
def test_soak(node, request, small_pages):
    jobs, seed = request.config.option.soak_jobs, request.config.option.seed
    soak = Soak(node, seed)
    try:
        warm = jobs // 3
        expected = soak.run(range(1, warm + 1))
        memory, descriptors, cgroups = *footprint(soak.steady), memory_cgroups()
        expected |= soak.run(range(warm + 1, jobs + 1))
    finally:
        log = (node.dir / "log").read_text()
        complaints = [line for line in log.splitlines() if line.startswith(("pinfold", "claim"))]
        print("", *complaints[-20:], sep="\n")
    outcomes = collections.Counter(expected.values())
    print(f"soak: {node.layout}, seed {seed}: {dict(outcomes)}, {soak.agent_kills} agents killed; "
          f"{soak.gauges()}; after {warm} jobs these were {memory}, {descriptors} and {cgroups}")
    assert outcomes["refused"] < jobs / 10
    check_reports(node.reports(), expected, log)
    # Only a job that is being cleared away just then can be in the way of another.
    assert [line for line in complaints if " free" not in line and "shared" not in line] == []
    assert not any(map(is_locked, node.scratch.iterdir()))
    assert [*node.state_dir.glob("live/*"), *node.state_dir.glob("floating/*")] == []
    node.run("--cores 4", "true")

    wait_until(lambda: footprint(soak.steady)[1] <= descriptors, "descriptors to be closed")
    wait_until(lambda: memory_cgroups() <= cgroups + 30, "dying memory cgroups to go")
    if not SANITIZED:  # ASan holds freed memory back
        assert footprint(soak.steady)[0] < memory + 1024
