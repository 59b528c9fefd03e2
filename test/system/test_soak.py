"""Many mixed jobs, while Pinfold's processes are killed and stopped and its disks are frozen.

harness/soak_jobs.py has the kinds of job. `make soak` runs 10,000 on each layout.
"""

import collections
import json
import os
import re
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import NUMA, boots, kernel, long_on, wait_until
from harness.agent import Agent
from harness.disks import freezable, make_ext4_volume
from harness.sanitizers import SANITIZED
from harness.soak_jobs import KILLED, Job
from harness.strays import is_locked

WORKERS = 3  # of four cores, so that a dead job is soon in the way of a live one
# A job that is being cleared away just then is in the way of another, or a stall is named.
EXPECTED_COMPLAINT = re.compile(r" free\b|shared|has not answered for|waiting for the lock on .*: "
                                r"(it is held by|many processes)|; sent it SIGCONT")


def footprint(agent):
    """Its private memory in KiB, and its descriptors."""
    status = kernel.proc_file(agent.process.pid, "status")
    return (int(re.search(r"RssAnon:\s*(\d+)", status)[1]),
            len(os.listdir(f"/proc/{agent.process.pid}/fd")))


def memory_cgroups():
    """Those that the kernel keeps, the removed but dying ones included."""
    return int(re.search(r"^memory\s+\d+\s+(\d+)", open("/proc/cgroups").read(), re.M)[1])


class Soak:
    def __init__(self, node, sshd, seed):
        self.node = node
        self.sshd = sshd
        self.seed = seed
        self.volumes = {key: freezable(node, key, "64M") for key in ("state_dir", "spool_dir")}
        self.volumes |= {key: make_ext4_volume() for key in ("private_tmp_dir", "delivery")}
        node.configure(private_tmp_dir=self.volumes["private_tmp_dir"], disk_timeout="2s")
        # Most jobs use this one, since a deliverer for each would double the emulator's work.
        self.without_delivery = node.dir / "without-delivery.toml"
        self.without_delivery.write_text(node.config.read_text())
        node.configure(delivery={"directory": self.volumes["delivery"]})
        sshd.configure("jobs-only")
        self.expected = {}  # what each job's report must say
        self.to_deliver = set()
        self.kinds = collections.Counter()
        self.stalls_turn = threading.Lock()
        self.adas_turn = threading.Lock()  # so that her session has one job to join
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
            return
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
            kind = job.choose_kind()
            self.expected[job.id] = kind(job)
            self.kinds[kind.__name__] += 1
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
        """Returns once a last sweep has left nothing."""
        with ThreadPoolExecutor(WORKERS) as pool:
            list(pool.map(self.run_job, numbers))
        self.restart_agent()
        agents = {self.steady.process.pid, self.mortal.process.pid}
        wait_until(lambda: not self.node.leftovers(besides=agents), "the sweep to clear all")


def id_of(report):
    return f"{report['job']}.{report['task']}"


def check_reports(reports, expected, log):
    ran = collections.Counter(re.findall(r"ran (\d+\.\d)\n", log))
    by_job = collections.defaultdict(list)
    for report in reports:
        by_job[id_of(report)].append(report["exit"]["reason"])
        assert report["exit"]["code"] != 99 and report["rogues"]["stuck"] == [], report
    assert len({report["run_id"] for report in reports}) == len(reports)
    assert set(by_job) <= set(expected) and set(ran.values()) == {1}
    for job, reason in expected.items():
        if reason == "refused":
            assert not by_job[job] and not ran[job], job
        elif reason == "any":
            assert ran[job] <= len(by_job[job]) <= 1, job
        else:
            assert by_job[job] == [reason] and ran[job], job


def check_delivery(soak, complaints):
    """A job that met a frozen spool may be finished by a command that delivers nothing."""
    delivered = [json.loads(line) for file in soak.volumes["delivery"].glob("*.jsonl")
                 for line in file.open()]
    spooled = {report["run_id"]: report for report in soak.node.reports()}
    assert all(spooled[report["run_id"]] == report for report in delivered)
    held_up = set(re.findall(r"job (\d+\.\d)", "\n".join(complaints)))
    due = {job for job in soak.to_deliver - held_up if soak.expected[job] != "refused"}
    assert due and due <= set(map(id_of, delivered))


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
def test_soak(sshd, node, request, small_pages):
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))  # `node` keeps each agent's output
    jobs, seed = request.config.option.soak_jobs, request.config.option.seed
    soak = Soak(node, sshd, seed)
    try:
        warm = jobs // 3
        soak.run(range(1, warm + 1))
        memory, descriptors, cgroups = *footprint(soak.steady), memory_cgroups()
        soak.run(range(warm + 1, jobs + 1))
    finally:
        log = (node.dir / "log").read_text()
        complaints = [line for line in log.splitlines() if line.startswith(("pinfold", "claim"))]
        print("", *complaints[-20:], sep="\n")
    outcomes = collections.Counter(soak.expected.values())
    print(f"soak: {node.layout}, seed {seed}: {dict(outcomes)}, {soak.agent_kills} agents killed; "
          f"{soak.gauges()}; after {warm} jobs these were {memory}, {descriptors} and {cgroups}")
    print(f"soak: {node.layout}, kinds: {dict(soak.kinds)}")
    assert outcomes["refused"] < jobs / 10
    check_reports(node.reports(), soak.expected, log)
    check_delivery(soak, complaints)
    assert [line for line in complaints if not EXPECTED_COMPLAINT.search(line)] == []
    assert not any(map(is_locked, node.scratch.iterdir()))
    assert [*node.state_dir.glob("live/*"), *node.state_dir.glob("floating/*")] == []
    node.run("--cores 4", "true")

    wait_until(lambda: footprint(soak.steady)[1] <= descriptors, "descriptors to be closed")
    wait_until(lambda: memory_cgroups() <= cgroups + 30, "dying memory cgroups to go")
    if not SANITIZED:  # ASan holds freed memory back
        assert footprint(soak.steady)[0] < memory + 1024
