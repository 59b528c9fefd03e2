"""Placement as the kernel enforces it, on two NUMA nodes of two cores each."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import MIB, NUMA, boots, cpus_of, fault, id_set, kernel, long_on, wait_until
from harness.faults import struck

pytestmark = boots(*NUMA)

ALL = {0, 1, 2, 3}


def pages_by_node(pid):
    """Of the process's anonymous memory."""
    counts = {}
    for line in kernel.proc_file(pid, "numa_maps").splitlines():
        for numa_node, pages in re.findall(r" N(\d+)=(\d+)", "" if " file=" in line else line):
            counts[int(numa_node)] = counts.get(int(numa_node), 0) + int(pages)
    return counts


def granted(node, job):
    return id_set(node.ps()[job]["grant"]["cpus"])


@long_on("v1")
def test_fifty_launches_at_once_never_overlap(node):
    node.pinfold("zones")  # fills the topology cache
    gate, opener = os.pipe()
    launches = [node.background("sh", "-c", "read go; exec pinfold run --cores 1 -- "
                                "sh -c 'echo $$; exec sleep 999'", stdin=gate) for _ in range(50)]
    os.close(opener)
    os.close(gate)
    for launch in launches:
        wait_until(lambda: launch.out or launch.poll() is not None, "a launch to start or fail")
    winners = [launch for launch in launches if launch.out]
    assert sorted(cpu for launch in winners for cpu in cpus_of(int(launch.out))) == sorted(ALL)
    for launch in launches:
        launch.terminate()
        launch.ends(143 if launch in winners else 125)
    assert len(node.reports()) == 4


@long_on("v1")
def test_cores_that_change_hands_are_never_held_twice(node):
    """Each job claims its CPU with a directory, which fails if another job has that CPU."""
    claim = ('while read key cpu; do [ $key = Cpus_allowed_list: ] && break; done '
             '</proc/self/status; mkdir $cpu && rmdir $cpu || exit 1')
    loop = 'for i in 1 2 3 4; do pinfold run --quiet --cores 1 -- sh -c "$0"; echo $?; done'
    workers = [node.background("sh", "-c", loop, claim) for _ in range(6)]
    statuses = [status for worker in workers for status in worker.ends().out.split()]
    assert set(statuses) <= {"0", "125"} and statuses.count("0") == len(node.reports()) >= 4
    node.run("--cores 4", "true")


def test_a_second_release_does_not_free_the_next_owners_cores(node):
    node.start("1.1", "--cores 4")
    node.finish("1.1")
    node.start("2.1", "--cores 4")
    node.pinfold("finish --job 1.1")
    ledger = (node.state_dir / "ledger").read_bytes()
    assert "1 asked for, 0 free" in node.refuses("run --cores 1 -- true")
    assert (node.state_dir / "ledger").read_bytes() == ledger
    node.finish("2.1")


def test_a_masters_decision_may_overlap_and_stays_booked(node):
    node.start("1.1", "--cpus 0-2")
    node.start("2.1", "--cpus 2-3")
    node.finish("1.1")
    assert node.run("--cores 2", "true").report["grant"]["cpus"] == "0-1"
    node.refuses("run --cores 3 -- true")
    node.finish("2.1")


def test_a_bound_jobs_pages_are_on_its_node(node):
    node.configure(sample_interval="50ms")
    jobs = [node.hold("run --cores 2 --mem 64M", "hold", "32") for _ in range(2)]
    seen = {}
    for job in jobs:
        [(numa_node, pages)] = pages_by_node(job.task).items()
        assert pages >= 32 * MIB // 4096
        assert cpus_of(job.task) == {2 * numa_node, 2 * numa_node + 1}
        seen[job.pid] = str(numa_node)
        kernel.await_wakeups(job.pid)
        job.release()
    assert sorted(seen.values()) == ["0", "1"]
    for report in node.reports():
        home = seen[report["job"]]
        assert report["grant"]["memory_by_node"] == {home: 64 * MIB}
        assert report["memory"]["peak_by_node"][home] >= 31 * MIB


def test_memory_beyond_one_node_spans_both_or_is_refused(node):
    job = node.hold("run --cores 1 --mem 1500M")
    assert "Mems_allowed_list:\t0-1\n" in kernel.proc_file(job.task, "status")
    job.release()
    split = node.report()["grant"]["memory_by_node"]
    assert set(split) == {"0", "1"} and sum(split.values()) == 1500 * MIB
    node.refuses("run --cores 1 --mem 1500M --policy single-numa-node -- true")


def test_huge_pages_are_booked_and_limited(node):
    pool = Path("/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages")
    pool.write_text("8")
    try:
        job = node.hold("run --cores 1 --huge-pages 2M=12M", "hold", "12", "huge")
        assert cpus_of(job.task) <= {2, 3}
        node.refuses("run --cores 1 --huge-pages 2M=6M -- true")
        job.release()
        node.run("--cores 1 --huge-pages 2M=4M", "hold", "8", "huge", status=None)
        assert node.reports()[-1]["exit"]["code"] != 0
    finally:
        pool.write_text("0")


def test_the_shared_pool_shrinks_and_grows_under_a_running_job(node):
    shared = node.hold("run --job 1")
    node.start("2.1")
    joined = node.hold("join --job 2.1")
    home = node.cgroup().parent / kernel.cgroup_of(joined.task)[1:]
    kernel.make_cgroup(kernel.make_cgroup(home / "own") / "deeper")
    assert cpus_of(shared.task) == cpus_of(joined.task) == ALL

    node.start("3.1", "--cores 3")
    assert cpus_of(shared.task) == cpus_of(joined.task) == ALL - granted(node, "3.1")
    assert "shared" in node.refuses("run --cores 1 -- true")

    node.finish("3.1")
    assert cpus_of(shared.task) == cpus_of(joined.task) == ALL
    shared.release()
    joined.release()
    node.finish("2.1")


@boots("v1")
@pytest.mark.parametrize("stopped, binding", [("join", ""), ("join", "--cpus 3"), ("start", "")])
def test_a_task_that_joins_while_its_pool_shrinks_follows_the_pool(node, stopped, binding):
    """One of the two stops at each of its changes to the shared job's cgroups in turn."""
    node.start("1.1")
    commands = {"join": f"join --job 1.1 {binding} -- hold", "start": "start --job 2.1 --cpus 0-2"}
    hierarchy = "cpuset" if binding else "*"  # only a bound task has a cpuset of its own
    for nth in range(1, 20):
        stop = fault("stop", "mkdir,write", f"*/{hierarchy}/pinfold/1.1/*", nth)
        running = {stopped: node.spawn(commands[stopped], env=stop, stdin=subprocess.PIPE)}
        first = running[stopped]
        wait_until(lambda: first.out or kernel.state_of(first.pid) == "T", "a stop, or none")
        [other] = set(commands) - {stopped}
        running[other] = node.spawn(commands[other], stdin=subprocess.PIPE)
        running[other].lines()
        first.send_signal(signal.SIGCONT)
        task = int(running["join"].lines()[0])
        running["start"].ends()
        assert cpus_of(task) == {3}
        node.finish("2.1")
        assert cpus_of(task) == ({3} if binding else ALL)
        running["join"].release()
        if not struck(first):
            break
    assert 1 < nth < 19
    node.finish("1.1")


def test_a_shared_pool_with_no_core_left_overlaps(node):
    shared = node.hold("run")
    master = node.hold("run --cpus 0-3")
    assert cpus_of(shared.task) and cpus_of(master.task) == ALL
    master.release()
    shared.release()


def test_reserved_cpus_and_pools_are_kept_apart(node):
    node.configure(reserved_cpus="0", pools={"fast": "3"})
    jobs = {words: node.hold(f"run {words}") for words in ("", "--pool fast")}
    assert [cpus_of(job.task) for job in jobs.values()] == [{1, 2}, {3}]
    for job in jobs.values():
        job.release()
    assert node.run("--cores 2", "true").report["grant"]["cpus"] == "1-2"
    node.refuses("run --cores 3 -- true")


def test_a_whole_node_is_closed_to_other_jobs(node):
    owner = node.hold("run --whole-nodes 1")
    shared = node.hold("run")
    assert cpus_of(owner.task) in ({0, 1}, {2, 3})
    assert cpus_of(shared.task) == ALL - cpus_of(owner.task)
    other = min(cpus_of(shared.task)) // 2
    assert f"Mems_allowed_list:\t{other}\n" in kernel.proc_file(shared.task, "status")
    shared.release()
    owner.release()


@boots("v2")
def test_a_task_that_is_born_with_other_nodes_than_its_cpusets_is_started_anew(node):
    """Older kernels do that. Here the cpuset's file is made to disagree with the task."""
    node.start("1.1", "--cpus 0 --mems 0")
    (node.scratch / "nodes").write_text("1\n")
    via = ["unshare", "-m", "sh", "-c", 'mount --bind nodes "$0" && exec "$@"',
           node.cgroup("1.1/cpuset.mems.effective")]
    task = node.hold("join --job 1.1", via=via)
    assert task.task > task.pid + 2, "after mount, the first child has exited"
    assert "Mems_allowed_list:\t0\n" in kernel.proc_file(task.task, "status")
    assert kernel.cgroup_of(task.task) == f"/pinfold/1.1/{task.pid}"
    assert task.release().out == f"{task.task}\n"
    node.finish("1.1")


def test_a_reclaimed_job_gets_idle_time_and_goes_first(node):
    reclaimed = node.hold("run --job 1 --class reclaimed")
    ordinary = node.hold("run --job 2", "hold", "32")
    least = {"cpu.idle": "1\n", "cpu.weight": "1\n", "cpu.shares": "2\n"}
    setting = next(filter(Path.exists, (node.cgroup(f"1.1/{name}", "cpu") for name in least)))
    assert setting.read_text() == least[setting.name]
    Path("/proc/sysrq-trigger").write_text("f")
    reclaimed.ends(137)
    ordinary.release()


@boots("hybrid")
def test_cores_come_with_all_their_threads(node):
    thread = node.hold("run --threads 1")
    core = node.hold("run --cores 1")
    assert len(cpus_of(thread.task)) == 1
    assert cpus_of(core.task) == ({2, 3} if cpus_of(thread.task) <= {0, 1} else {0, 1})
    node.refuses("run --cores 1 -- true")
    core.release()
    thread.release()


@contextlib.contextmanager
def offline(node, cpu):
    switch = Path(f"/sys/devices/system/cpu/cpu{cpu}/online")
    switch.write_text("0")
    try:
        # The kernel updates cpusets a moment later.
        top = kernel.hierarchies().get("cpuset", Path("/sys/fs/cgroup"))
        effective = top / f"cpuset.{'cpus.effective' if node.layout == 'v2' else 'effective_cpus'}"
        wait_until(lambda: cpu not in id_set(effective.read_text()))
        yield
    finally:
        switch.write_text("1")
        wait_until(lambda: cpu in id_set(effective.read_text()))


@pytest.mark.parametrize("noticed_by", ["gc", "sampler"])
def test_a_job_keeps_a_cpu_that_goes_offline_and_returns(node, noticed_by):
    node.configure(sample_interval="100ms" if noticed_by == "sampler" else "1h")

    def notice(condition):
        if noticed_by == "gc":
            node.pinfold("gc")
        wait_until(condition, f"{noticed_by} to notice")

    job = node.hold("run --job 1 --cpus 2-3")
    with offline(node, 3):
        wait_until(lambda: node.ps()["1.1"]["degraded"])
        notice(lambda: '"degraded":true' in (node.state_dir / "jobs/1.1").read_text())
        assert cpus_of(job.task) == {2} and granted(node, "1.1") == {2, 3}
    notice(lambda: cpus_of(job.task) == {2, 3})
    node.refuses("run --cores 3 -- true")
    job.release()
    assert node.reports()[-1]["degraded"]
    node.run("--cores 4", "true")


def test_an_offline_cpu_is_not_granted(node):
    node.run("--cores 4", "true")
    with offline(node, 3):
        assert node.run("--cores 3", "true").report["grant"]["cpus"] == "0-2"
        node.refuses("run --cores 4 -- true")
        assert "3" in node.refuses("run --cpus 3 -- true")
    node.run("--cores 4", "true")


def test_a_job_that_loses_its_only_cpu_still_ends_whole(node):
    """On v1 the kernel moves the processes of an emptied cpuset up to an ancestor."""
    job = node.hold("run --job 1 --cpus 3", "stray", "daemon", "lock")
    with offline(node, 3):
        node.pinfold("gc")
    node.pinfold("gc")
    assert cpus_of(job.task) == {3}
    assert kernel.cgroup_of(job.task).startswith("/pinfold/1.1/")
    with offline(node, 3):
        job.release()
    assert not kernel.alive(job.task)
    node.run("--cores 4", "true")
