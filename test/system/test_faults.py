"""When the host fails Pinfold, it says why, harms no job, and mends once the cause is gone."""

import contextlib
import os
import resource
import subprocess
import time
from pathlib import Path

import pytest

from harness import NUMA, alive, boots, cgroup_of, fault, kernel, long_on, unsanitized, wait_until
from harness.agent import Agent
from harness.disks import frozen, full
from harness.paths import payload
from harness.strays import hold_unkillable, stray, strays_live

pytestmark = boots(*NUMA)

YEAR = 365 * 86400


def await_mending(node):
    """The monitors' pauses double, so this can take as long again as the fault lasted."""
    wait_until(lambda: not node.leftovers(), "the jobs to be cleared without help")


@contextlib.contextmanager
def read_only(directory):
    """As after a disk error, the kernel does not wait for open files to be closed."""
    Path("/proc/sysrq-trigger").write_text("u")
    wait_until(lambda: os.statvfs(directory).f_flag & os.ST_RDONLY, "the remount")
    try:
        yield "Read-only file system"
    finally:
        subprocess.run(["mount", "-o", "remount,rw", directory.parent], check=True)


@pytest.fixture(params=[full, read_only])
def failing(request, node, disk):
    """Moves the named directories of the node to a volume, and returns a way to make that fail."""
    volume = disk / node.dir.name
    volume.mkdir()
    if request.param is full:
        node.call("mount", "-t", "tmpfs", "-o", "size=1m", "small", volume)

    def move(*keys):
        for key in keys:
            setattr(node, key, volume / key)
            node.configure(**{key: volume / key})
        return lambda: request.param(volume)
    return move


def exits(node):
    return sorted((r["job"], r["exit"]["reason"], r["exit"]["code"]) for r in node.reports())


def labels(count):
    return " ".join(f"--label {key}={'x' * 250}" for key in range(count))


@long_on("v1")
def test_jobs_come_and_go_while_the_spool_fails(node, failing):
    failure = failing("spool_dir")
    living = node.hold("run --job 1 --cores 1")
    with failure() as cause:
        for job in 2, 3:
            done = node.pinfold(f"run --job {job} --cores 3 -- sh -c", "exit 7", status=7)
            assert cause in done.err and "make room in spool_dir" in done.err
        assert cause in node.refuses("gc")
        assert alive(living.task) and node.reports() == []
    living.release()
    await_mending(node)
    assert exits(node) == [(1, "exited", 0), (2, "exited", 7), (3, "exited", 7)]


@pytest.mark.parametrize("keys", [
    pytest.param(["state_dir"], marks=boots("v2")), ["state_dir", "spool_dir"]], ids="+".join)
def test_jobs_run_and_end_while_the_state_directory_fails(node, failing, keys):
    failure = failing(*keys)
    # Their journals differ in length, so a full disk stops each at another step. The first's
    # report is too long to fit in what is left of any block.
    padded = {2: 40, 3: 4, 4: 2, 5: 1, 6: 0}
    jobs = [node.hold(f"run --job {job} {labels(count)}", "sh", "-c", "hold; exit 7")
            for job, count in padded.items()]
    living = node.hold("run --job 8 --cores 1")
    node.start("1.1", f"--cores 1 {labels(20)}")
    with failure() as cause:
        message = node.refuses("run -- touch ran")
        assert cause in message and "make room in state_dir" in message
        assert not (node.scratch / "ran").exists()

        node.pinfold("join --job 1.1 --", *stray(node, "daemon"))
        node.pinfold("join --job 1.1 -- sh -c", "exit 3", status=3)
        for command in "suspend", "resume":
            node.pinfold(f"{command} --job 1.1")
        assert cause in node.pinfold("finish --job 1.1", status=125).err
        assert not strays_live(node) and node.ps()["1.1"]["state"] == "ending"
        assert cause in [job.release(7).err for job in jobs][0]
        node.pinfold("gc", status=None)
        assert alive(living.task)
        assert len(node.reports()) == (0 if "spool_dir" in keys else 6)
    living.release()
    await_mending(node)
    assert exits(node) == [(1, "exited", 3), *[(j, "exited", 7) for j in padded], (8, "exited", 0)]
    node.run("--cores 4", "true")


@boots("v2")
def test_a_report_that_is_not_on_disk_keeps_its_job(node):
    node.start("1.1")
    done = node.pinfold("finish --job 1.1", env=fault("EIO", "flush"), status=125)
    assert "cannot flush" in done.err
    await_mending(node)
    assert len(node.reports()) == 1


@boots("v2")
def test_a_report_is_stored_once_where_vfork_shares_no_memory(node):
    node.run("--job 1", "true")  # only a spool that has a line gets a writer from vfork
    node.pinfold("run --job 2 -- true", env={"LD_PRELOAD": payload("libunshared_vfork.so")})
    assert [report["job"] for report in node.reports()] == [1, 2]


@boots("v2")
def test_a_limit_on_cgroups_stops_only_what_needs_a_new_one(node):
    node.start("1.1", "--cores 1")
    task = node.hold("join --job 1.1", *stray(node, "daemon"))
    limit = node.cgroup("cgroup.max.descendants")
    present = len([*os.walk(node.cgroup())]) - 1
    try:
        for room in 1, 0:  # for a job's directory but not its leaf, and then for neither
            limit.write_text(str(present + room))
            assert "cgroup.max.descendants" in node.refuses("run --cores 3 -- touch ran")
        assert "cgroup.max.descendants" in node.refuses("join --job 1.1 -- touch ran")
        assert "1.1/0" in task.release().err
        assert strays_live(node) and cgroup_of(task.task) == f"/pinfold/1.1/{task.pid}"
    finally:
        limit.write_text("max")
    node.run("--cores 3", "true")
    assert node.finish("1.1")["rogues"]["count"] == 1
    assert len(node.reports()) == 2 and not (node.scratch / "ran").exists()


@boots("v1")
@pytest.mark.parametrize("path", ["*/memory/pinfold/2.1", "*/memory/pinfold/2.1/*"])
def test_a_cgroup_that_one_hierarchy_refuses_is_left_in_none(node, path):
    living = node.hold("run --job 1 --cores 1")
    done = node.pinfold("run --job 2 --cores 3 -- true", env=fault("ENOSPC", "mkdir", path),
                        status=125)
    assert "no room for more cgroups" in done.err
    assert not any((root / "2.1").exists() for root in node.roots())
    node.run("--job 2 --cores 3", "true")
    living.release()


def with_descriptors(count):
    return ["prlimit", f"--nofile={count}"]


@long_on("v1")
def test_a_run_with_too_few_descriptors_is_refused_or_whole(node):
    living = node.hold("run --job 1 --cores 1")
    for count in range(4, 100):
        run = node.pinfold(f"run --job {count} --cores 3 --mem 64M -- claim -", status=None,
                           via=with_descriptors(count))
        if run.returncode == 0 and "Too many" not in run.err:
            break
        assert run.returncode in (0, 125) and "ulimit -n" in run.err, run.err
        assert bool(run.out) == (run.returncode == 0)
        node.pinfold("gc")
        assert [job for job, *_ in exits(node)].count(count) == bool(run.out), run.err
    assert exits(node)[-1] == (count, "exited", 0) and node.reports()[-1]["unenforced"] == []
    living.release()


@long_on("v1")
def test_a_crowd_is_killed_with_fewer_descriptors_than_it_has_members(node):
    node.start("1.1")
    node.pinfold("join --job 1.1 --", *stray(node, "crowd"))
    node.pinfold("kill --job 1.1 --signal USR1", via=with_descriptors(32))
    wait_until(lambda: not strays_live(node), "the signal to reach them all")
    node.finish("1.1")


@contextlib.contextmanager
def out_of_descriptors(pid):
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
    yield
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


@unsanitized("the leak check cannot end without descriptors")
def test_a_shepherd_without_descriptors_keeps_its_job_and_its_exit_status(node):
    node.configure(sample_interval="50ms")
    job = node.hold("run --job 1 --cores 1 --mem 64M", *stray(node, "daemon"))
    with out_of_descriptors(job.pid):
        kernel.await_wakeups(job.pid)
        assert strays_live(node)
        assert "ulimit -n" in job.release().err
    Agent(node)
    wait_until(node.reports, "the agent's sweep")
    assert exits(node) == [(1, "exited", 0)] and not strays_live(node)
    assert node.report()["degraded"] is False
    wait_until(lambda: node.ps() == {})


@boots("v2")
def test_an_agent_without_descriptors_answers_once_it_has_some(node):
    agent = Agent(node)
    with out_of_descriptors(agent.process.pid):
        waiting = agent.connect()
        waiting.sendall(b"GET /v1/jobs HTTP/1.1\r\nHost: x\r\n\r\n")
        node.run("", "true")
    with waiting:
        assert waiting.recv(12) == b"HTTP/1.1 200"


@boots("v2")
@pytest.mark.parametrize("jump", [YEAR, -YEAR])
def test_a_clock_that_jumps_moves_only_the_timestamps(node, jump):
    node.configure(sample_interval="50ms")
    began = time.monotonic()
    patient = node.hold("run --job 1 --time 1h")
    hurried = node.hold("run --job 2 --time 5s")
    time.clock_settime(time.CLOCK_REALTIME, time.time() + jump)
    try:
        kernel.await_wakeups(patient.pid)
        hurried.ends(124)
        assert "1 live job" in node.pinfold("gc").out
        patient.release()
        assert "1.1" in node.pinfold("report").out
    finally:
        time.clock_settime(time.CLOCK_REALTIME, time.time() - jump)
    assert exits(node) == [(1, "exited", 0), (2, "timeout", None)]
    for report in node.reports():
        assert 0 < report["wall_seconds"] < time.monotonic() - began
        assert (report["ended"] > report["started"]) == (jump > 0)


def test_an_unkillable_task_is_named_and_its_job_ends_when_it_does(node, disk):
    node.configure(kill_timeout="300ms")
    node.start("1.1", "--cores 3")
    with frozen(disk):
        task = hold_unkillable(node, "join --job 1.1", disk)
        assert f"stuck, such as process {task.task}" in node.refuses("kill --job 1.1")
        task.ends(137)
        assert "stuck" in node.pinfold("finish --job 1.1").err
        assert "1.1: stuck" in node.pinfold("gc").out
        node.refuses("start --job 1.1")
        node.run("--job 2 --cores 1", "true")
    await_mending(node)
    node.run("--job 1 --cores 4", "true")
    assert [report["rogues"]["stuck_count"] for report in node.reports()] == [1, 0, 0]
