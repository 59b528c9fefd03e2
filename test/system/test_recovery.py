"""After a crash at any step, a reboot or damage to the state, nothing is lost or granted twice."""

import fcntl
import os
import signal
import subprocess
import sys
import uuid

import pytest

from harness import LAYOUTS, NUMA, alive, boots, cpus_of, fault, id_set, kernel, long_on, wait_until
from harness.faults import halts, struck
from harness.strays import silenced, stray, strays_live

pytestmark = boots(*NUMA)

REQUEST = "--cores 4 --mem 64M"  # the whole machine, so that a leaked core blocks the next start


def each_step(node):
    """Yields a job number and an environment that kills Pinfold one step later each time."""
    node.run(REQUEST, "true")  # fills the caches, which would shift the steps
    for step in range(1, 300):
        yield step, fault("kill", nth=step)
    pytest.fail("Pinfold never got to its end")


def reports_of(node, job):
    return [report for report in node.reports() if (report["job"], report["task"]) == (job, 1)]


def assert_gc_clears(node, victim):
    node.pinfold("gc")
    try:
        node.assert_clean()
    except AssertionError as left:
        pytest.fail(f"{victim.err}{left}")


def test_run_killed_at_every_step(node):
    for job, env in each_step(node):
        run = node.pinfold(f"run --job {job} {REQUEST} --", *stray(node, "daemon"), env=env,
                           status=None)
        assert run.returncode == (-signal.SIGKILL if struck(run) else 0), run.err
        assert_gc_clears(node, run)
        assert len(reports_of(node, job)) in ((1,) if run.out else (0, 1)), run.err
        if not struck(run):
            break
    assert job > 10


@long_on("v1")
def test_start_killed_at_every_step(node):
    for job, env in each_step(node):
        owner = node.background("hold", stdin=subprocess.PIPE)
        start = node.pinfold(f"start --job {job} --owner {owner.pid} {REQUEST}", env=env,
                             status=None)
        assert start.returncode == (-signal.SIGKILL if struck(start) else 0), start.err
        owner.release()
        assert_gc_clears(node, start)
        assert len(reports_of(node, job)) in ((1,) if start.out else (0, 1)), start.err
        if not struck(start):
            break
    assert job > 5


@long_on("v1")
def test_finish_killed_at_every_step(node):
    """The job has no owner, so only a finish that has begun lets gc end it."""
    for job, env in each_step(node):
        node.start(job, REQUEST)
        node.pinfold(f"join --job {job} --", *stray(node, "daemon"))
        finish = node.pinfold(f"finish --job {job}", env=env, status=None)
        if job == 1:
            node.pinfold("finish --job 1")
        assert_gc_clears(node, finish)
        assert [(r["rogues"]["count"], len(r["rogues"]["processes"]))
                for r in reports_of(node, job)] == [(1, 1)], finish.err
        if not struck(finish):
            break
    assert job > 5


def kill_shepherd(job):
    job.kill()
    job.ends(-signal.SIGKILL)


@boots(*LAYOUTS)
def test_gc_finishes_the_dead_and_keeps_the_living(node):
    dead = node.hold("run --job 1 --cores 1", *stray(node, "daemon"))
    living = node.hold("run --job 2")
    node.start("3.1")  # no owner, and no process either
    kill_shepherd(dead)
    node.pinfold("gc")
    assert not strays_live(node)
    assert (node.report()["job"], node.report()["exit"]["reason"]) == (1, "lost")
    assert set(node.ps()) == {"2.1", "3.1"}
    living.release()
    node.finish("3.1")


def test_a_start_clears_a_dead_job_out_of_its_way(node):
    for job in 1, 1, 2:
        kill_shepherd(node.hold(f"run --job {job} --cores 4"))
    node.pinfold("gc")
    assert [report["exit"]["reason"] for report in node.reports()] == ["lost"] * 3


def succeed_the_owner(node, job):
    """Kills a new job's shepherd, and returns another process that has its pid."""
    dead = node.hold(f"run --job {job}")
    kill_shepherd(dead)
    for _ in range(10):  # a kernel thread can be born in between, and give the pid back later
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:
            last.write(str(dead.pid - 1))
        stranger = node.background("hold", stdin=subprocess.PIPE)
        if stranger.pid == dead.pid:
            return stranger
        stranger.release()
    pytest.fail(f"another process has taken pid {dead.pid}")


def test_an_owner_is_not_mistaken_for_the_next_holder_of_its_pid(node):
    stranger = succeed_the_owner(node, 1)
    node.pinfold("gc")
    assert node.report()["exit"]["reason"] == "lost"
    stranger.release()


@boots("v2")
def test_a_next_holder_that_makes_its_readers_wait_holds_up_no_other_jobs_recovery(node):
    stranger = succeed_the_owner(node, 1)
    kill_shepherd(node.hold("run --job 2"))
    with silenced(node, stranger.pid, "stat"):
        node.pinfold("gc")
    assert node.report()["job"] == 2
    node.pinfold("gc")
    assert len(reports_of(node, 1)) == 1
    stranger.release()


@pytest.mark.parametrize("calls, path", [("mkdir", "*/pinfold/1.1"), ("write", "*/1.1/cpuset.*"),
                                         ("mkdir", "*/pinfold/1.1/*")])
def test_gc_leaves_a_job_that_is_starting(node, calls, path):
    run = node.spawn("run --job 1 --cores 1 -- true", env=fault("stop", calls, path, nth=1))
    assert halts(run)
    gc = node.spawn("gc")
    wait_until(lambda: gc.poll() is not None or kernel.awaits_file_lock(gc.pid))
    run.send_signal(signal.SIGCONT)
    run.ends()
    gc.ends()
    assert node.report()["exit"]["reason"] == "exited"


@boots("v2")
def test_gc_waits_for_a_dead_jobs_lock_while_a_sample_is_saved(node):
    kill_shepherd(node.hold("run --job 1"))
    with open(node.state_dir / "jobs/1.1") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        gc = node.spawn("gc")
        wait_until(lambda: kernel.awaits_file_lock(gc.pid) or gc.poll() is not None)
    gc.ends()
    assert node.report()["exit"]["reason"] == "lost"


def test_gc_leaves_cgroups_that_are_not_its_own(node):
    node.run("", "true")
    theirs = [kernel.make_cgroup(node.cgroup(name)) for name in ("backup", "77.1")]
    resident = node.background("hold", stdin=subprocess.PIPE)
    (theirs[1] / "cgroup.procs").write_text(str(resident.pid))
    node.pinfold("gc", status=None)
    assert alive(resident.pid)
    resident.release()
    for group in theirs:
        group.rmdir()


@pytest.mark.parametrize("calls, path", [
    ("open", "*/state/jobs"), ("open,read", "*/state/jobs/*"), ("open,read", "/proc/*/stat"),
    ("remove", "*/pinfold/1.1"), ("write", "*/reports.jsonl")])
def test_a_gc_that_fails_harms_nothing_and_can_run_again(node, calls, path):
    living = node.hold("run --job 2 --cores 1")
    kill_shepherd(node.hold("run --job 1 --cores 1"))
    assert struck(node.pinfold("gc", env=fault("EIO", calls, path), status=None))
    assert alive(living.task)
    node.pinfold("gc")
    assert set(node.ps()) == {"2.1"} and node.report()["job"] == 1
    node.refuses("run --cores 4 -- true")
    living.release()


def test_gc_takes_no_other_failure_for_a_lock_that_is_held(node):
    """A fork that fails gives the same errno as such a lock."""
    kill_shepherd(node.hold("run --job 1"))
    failed = node.pinfold("gc", env=fault("EAGAIN", "remove", "*/pinfold/1.1"), status=125)
    assert struck(failed) and "Resource temporarily unavailable" in failed.err
    node.pinfold("gc")
    assert node.report()["exit"]["reason"] == "lost"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


damages = pytest.mark.parametrize("damage", [
    pytest.param(lambda path: os.truncate(path, 0), id="emptied"),
    pytest.param(lambda path: os.truncate(path, path.stat().st_size // 3), id="truncated"),
    pytest.param(flip_a_bit, id="flipped"), pytest.param(os.unlink, id="removed")])


@damages
@long_on("v1")
def test_a_damaged_ledger_is_rebuilt(node, damage):
    living = node.hold("run --cores 3")
    damage(node.state_dir / "ledger")
    other = node.run("--cores 1", "true").report
    assert id_set(other["grant"]["cpus"]) == {0, 1, 2, 3} - cpus_of(living.task)
    damage(node.state_dir / "ledger")
    living.release()
    node.run("--cores 4", "true")


@boots("v2")
def test_a_stale_ledger_is_mended_by_gc(node):
    ledger = node.state_dir / "ledger"
    node.start("1.1", "--cpus 0-1")
    stale = ledger.read_bytes()
    node.finish("1.1")
    node.start("2.1", "--cpus 2-3")
    ledger.write_bytes(stale)
    node.pinfold("gc")
    assert node.run("--cores 2", "true").report["grant"]["cpus"] == "0-1"
    node.finish("2.1")


@damages
def test_the_cores_of_a_job_with_a_damaged_record_are_not_granted_again(node, damage):
    living = node.hold("run --job 1 --cores 3")
    held = cpus_of(living.task)
    damage(node.state_dir / "jobs/1.1")
    (node.state_dir / "ledger").unlink()
    node.pinfold("gc", status=None)
    assert alive(living.task)
    assert not id_set(node.run("--cores 1", "true").report["grant"]["cpus"]) & held
    node.refuses("run --cores 2 -- true")
    living.release()
    node.pinfold("gc")
    assert len(reports_of(node, 1)) == 1
    node.run("--cores 4", "true")


@long_on("v1")
def test_a_launch_reads_no_other_jobs_record(node):
    living = node.hold("run --job 1 --cores 1")
    assert not struck(node.run("--job 2 --cores 1", "true", env=fault("EIO", "open", "*/jobs/1.1")))
    living.release()


def bound_over(node, texts):
    """A `via` in which these files of the kernel have these texts."""
    script = ""
    for path, text in texts.items():
        copy = node.dir / os.path.basename(path)
        copy.write_text(text)
        script += f"mount --bind {copy} {path} && "
    return ["unshare", "-m", "sh", "-c", script + 'exec "$@"', "sh"]


def another_boot():
    return {"/proc/sys/kernel/random/boot_id": f"{uuid.uuid4()}\n"}


@boots("v2")
def test_a_journal_that_a_power_cut_brings_back_gets_no_second_report(node):
    for job in "1.1", "2.1":
        node.start(job)
    journals = {path: path.read_bytes() for path in node.state_dir.glob("jobs/*")}
    reported = node.finish("1.1")
    node.finish("2.1")
    spool = node.spool_dir / "reports.jsonl"
    os.truncate(spool, spool.stat().st_size - 100)
    for path, content in journals.items():
        path.write_bytes(content)
    node.pinfold("gc", via=bound_over(node, another_boot()))
    whole, _torn, lost = spool.read_text().splitlines(keepends=True)
    spool.write_text(whole + lost)
    assert node.reports()[0] == reported
    assert [(r["job"], r["exit"]["reason"]) for r in node.reports()[1:]] == [(2, "lost")]


# Runs a command, and prints how many bytes it and all that it left in the background have read.
COUNT_READS = """
import contextlib, ctypes, os, sys
def bytes_read(): return int(open("/proc/self/io").readline().split()[1])
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
before = bytes_read()
status = os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:])
with contextlib.suppress(ChildProcessError):
    while True: os.wait()
print(bytes_read() - before)
sys.exit(status)
"""


@boots("v2")
def test_the_first_start_after_a_reboot_reads_the_spool_once(node):
    jobs = range(1, 11)
    for job in jobs:
        node.start(f"{job}.1")
    journals = {path: path.read_bytes() for path in node.state_dir.glob("jobs/*")}
    for job in jobs:
        node.pinfold(f"finish --job {job}.1")
    spool, rotated = node.spool_dir / "reports.jsonl", node.spool_dir / "reports.jsonl.1"
    first, second, *_ = spool.read_text().splitlines(keepends=True)
    other = first.replace('"run_id":"', '"run_id":"0')
    others = other * ((2 << 20) // len(other))
    rotated.write_text(others + first)
    spool.write_text(others + second)
    for path, content in journals.items():
        path.write_bytes(content)

    counted = [sys.executable, "-Sc", COUNT_READS, *bound_over(node, another_boot())]
    read = int(node.pinfold("run --job 11 -- true", via=counted).out)
    size = 2 * len(others)
    assert size < read < 1.5 * size
    spool.write_text(spool.read_text().removeprefix(others + second))
    assert sorted((r["job"], r["exit"]["reason"]) for r in node.reports()) == [
        *((job, "lost") for job in jobs[2:]), (11, "exited")]


@boots("v2")
@pytest.mark.parametrize("lines", [1, None], ids=["starting", "running"])
def test_a_finish_after_a_reboot_reports_the_job_as_lost(node, lines):
    node.start("1.1")
    journal = node.state_dir / "jobs/1.1"
    on_disk = "".join(journal.read_text().splitlines(keepends=True)[:lines])
    node.finish("1.1")
    (node.spool_dir / "reports.jsonl").unlink()
    journal.write_text(on_disk)
    assert node.finish("1.1", via=bound_over(node, another_boot()))["exit"]["reason"] == "lost"


def test_after_a_reboot_old_jobs_are_lost_and_no_saved_pid_is_signalled(node):
    survivor = node.background("hold", stdin=subprocess.PIPE)
    earlier = kernel.pids()
    node.start("1.1", f"--cores 2 --mem 900M --owner {survivor.pid}")
    node.start("2.1", "--cores 2")
    for monitor in kernel.processes_since(earlier):
        os.kill(monitor, signal.SIGKILL)
        wait_until(lambda: not alive(monitor))
    for root in node.roots():
        kernel.remove_cgroups(root)

    meminfo = "/sys/devices/system/node/node0/meminfo"
    lines = open(meminfo).read().splitlines(keepends=True)
    lines[0] = f"Node 0 MemTotal: {int(lines[0].split()[3]) - 40 * 1024} kB\n"
    rebooted = bound_over(node, another_boot() | {meminfo: "".join(lines)})

    node.pinfold("run --job 3 --cores 4 -- true", via=rebooted)
    node.pinfold("gc", via=rebooted)
    assert sorted((report["job"], report["exit"]["reason"]) for report in node.reports()) == [
        (1, "lost"), (2, "lost"), (3, "exited")]
    assert reports_of(node, 1)[0]["cpu"]["user_seconds"] is None
    survivor.release()
