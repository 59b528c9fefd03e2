"""What test/bench/run measures. Each docstring is its rows' title."""

import contextlib
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

import cgroups
import node
import peers
from racing import EMULATED, WORK, benchmark, command, race

CROWD = 1000
IDLE_SECONDS = 30
PORT = 9753
LAUNCH = "run --cores 1 --mem 256M -- /bin/true".split()


def bare_roots(*controllers):
    roots = [node.top(controller) / "floor" for controller in controllers]
    for root in roots:
        if not root.exists():
            cgroups.make(root)
    return roots


def floor():
    roots = bare_roots("cpuset", "memory")
    return command("floor", *node.first_cpu_and_node(), *roots, "/bin/true")


def launch(rounds):
    """/bin/true on one core with 256 MiB"""
    contenders = {"floor": floor(), "pinfold run": command("pinfold", *LAUNCH)}
    if not EMULATED:
        if not node.is_v2():
            # With no root prepared, each job also makes and removes the root.
            config = node.config("unprepared", cgroup_root=None)
            contenders["the same, with no root"] = command(
                "pinfold", LAUNCH[0], "--config", config, *LAUNCH[1:])
        return race(contenders, 10 * rounds)
    times = race(contenders | {"crun": peers.crun(), "systemd-run --scope": peers.systemd_run(),
                               "cgroup-tools": peers.cgroup_tools(),
                               "a Slurm step": peers.slurm_step()}, rounds)
    peers.stop_slurm()
    return times


def duties(rounds):
    """The bare system calls of Pinfold's launch"""
    hierarchies = [cgroups.UNIFIED, "cpuset", "memory", "pids", "cpu", "blkio"]
    if not set(hierarchies) <= cgroups.own().keys():
        return {"not measured": "not hybrid"}
    words = [*node.first_cpu_and_node(), WORK, *bare_roots(*hierarchies)]
    if subprocess.run(["duties", "1", *map(str, words)]).returncode != 0:
        return {"not measured": "a cgroup file is missing"}
    return race({"floor": floor(),
                 "its cgroups and counters": command("duties", 1, *words),
                 "and ledger and journal": command("duties", 2, *words),
                 "and the flushed report": command("duties", 3, *words),
                 "pinfold run": command("pinfold", *LAUNCH)}, 10 * rounds)


def idle_job(*options):
    """Runs a job that waits for the end of its input, and returns once it has started."""
    job = subprocess.Popen(["pinfold", "run", "--quiet", *options, "--", "cat"],
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    job.stdin.write(b"\n")
    assert job.stdout.readline()
    job.stdout.close()
    return job


def end(job):
    job.stdin.close()
    assert job.wait() == 0


def cpu_seconds(pid):
    """Of all its threads. /proc/PID/schedstat has only the first one's."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def supervisor(_rounds):
    """The supervisor of one idle job"""
    job = idle_job("--cores", "1", "--mem", "256M")
    time.sleep(3)  # until the samples have reached their usual interval
    before = cpu_seconds(job.pid)
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(job.pid) - before) / IDLE_SECONDS
    [pss] = [int(line.split()[1]) for line in open(f"/proc/{job.pid}/smaps_rollup")
             if line.startswith("Pss:")]
    end(job)
    return {"memory (PSS)": f"{pss / 1024:.2f} MiB", "CPU time, of one core": f"{share:.3%}"}


def crowd(rounds):
    """Launching a shared job"""
    shared = {"job": command(*"pinfold run --mem 256M -- /bin/true".split())}
    # A node cannot be both, so the idle rounds stand on either side of the others.
    idle = race(shared, rounds // 2)["job"]
    others = [idle_job("--job", f"{number}.1") for number in range(1, CROWD + 1)]
    time.sleep(5)
    crowded = race(shared, rounds)["job"]
    for job in others:
        end(job)
    time.sleep(5)
    idle += race(shared, rounds // 2)["job"]
    return {"on an idle node": idle, f"beside {CROWD:,} live jobs": crowded}


@contextlib.contextmanager
def scraped_node(count):
    """A Pinfold with an agent and `count` jobs. It gives the contender that scrapes it."""
    config = node.config(f"scrape-{count}", metrics_address=f"127.0.0.1:{PORT}")
    agent = subprocess.Popen(["pinfold-agent", "--config", config], stderr=subprocess.PIPE)
    assert b"listening" in agent.stderr.readline()
    jobs = [idle_job("--config", config, "--mem", "256M") for _ in range(count)]
    time.sleep(5)

    def once():
        began = time.perf_counter()
        page = urllib.request.urlopen(f"http://127.0.0.1:{PORT}/metrics").read()
        took = time.perf_counter() - began
        assert page.count(b"\ncgroup_memory_rss_bytes{") == count
        return took

    # Every turn lasts as long, or only a short one could fall between two beats of sampling.
    yield lambda: statistics.mean(once() for _ in range(CROWD // count))
    agent.terminate()
    agent.wait()
    for job in jobs:
        end(job)


def scrape(rounds):
    """A scrape of the agent's metrics"""
    def times(count, turns):
        with scraped_node(count) as contender:
            return race({"scrape": contender}, max(turns, 2), warm_up=1)["scrape"]

    # The control is a node with only 100 jobs, so its rounds stand on either side of the others.
    few = times(CROWD // 10, rounds // 8)
    many = times(CROWD, rounds // 4)
    few += times(CROWD // 10, rounds // 8)
    return {f"a node with {CROWD // 10} jobs": few, f"a node with {CROWD:,} jobs": many}


def rogues(rounds):
    """Ending a job with 1,000 leftover processes"""
    if cgroups.UNIFIED not in cgroups.own():
        return {"not measured": "no cgroup.kill"}

    def bare():
        group = node.top(cgroups.UNIFIED) / "bare"
        group.mkdir()
        subprocess.run(["litter", str(CROWD)], preexec_fn=lambda: cgroups.enter(group), check=True)
        return command("floor", "--kill", group)()

    def finish():
        subprocess.run(["pinfold", "start", "--job", "1"], check=True, stdout=subprocess.DEVNULL)
        subprocess.run(["pinfold", "join", "--job", "1", "--", "litter", str(CROWD)], check=True)
        return command("pinfold", "finish", "--job", "1")()

    def settled(contender):
        def run():
            took = contender()
            time.sleep(2)  # init has their remains to reap
            return took
        return run

    return race({"cgroup.kill and wait": settled(bare), "pinfold finish": settled(finish)},
                max(rounds // 8, 2), warm_up=1)


def placement(rounds):
    """Placing 32 cores, 128 GiB and 4 GPUs"""
    return race({"floor": floor()} | {
        f"{nodes} fragmented nodes": benchmark("placement_bench",
                                               f"placing/32_cores_4_gpus/{nodes}")
        for nodes in (24, 64)}, max(rounds // 8, 2), warm_up=1)


ALL = [launch, duties, supervisor, rogues, crowd, scrape, placement]
