"""A start pays only for the dead jobs in its way, and recovery of the rest happens beside it."""

import fcntl
import json
import os
import signal
import uuid

import pytest

from harness import NUMA, alive, boots, fault, kernel, long_on, wait_until
from harness.disks import frozen
from harness.faults import halts, struck
from harness.strays import hold_unkillable, stray

pytestmark = boots(*NUMA)


def watching(calls, path):
    """An environment in which Pinfold says when it makes such a call, which then goes ahead."""
    return fault("0", calls, path)


def kill_supervisor(job):
    job.kill()
    job.ends(-signal.SIGKILL)


def reasons(node):
    return {report["job"]: report["exit"]["reason"] for report in node.reports()}


def is_frozen(node, path):
    if node.layout == "v1":
        return (node.cgroup(path, "freezer") / "freezer.self_freezing").read_text() == "1\n"
    return (node.cgroup(path, "") / "cgroup.freeze").read_text() == "1\n"


@long_on("v1")
def test_a_refusal_leaves_stuck_jobs_alone(node, disk):
    node.configure(kill_timeout="300ms")
    with frozen(disk):
        for job in 1, 2:
            hold_unkillable(node, f"run --job {job} --cores 1", disk).release()
        first = node.pinfold("run --job 3 --cores 4 -- true", status=125,
                             env=watching("write", "*/pinfold/[12].1/*"))
        assert "wait for a job to end" in first.err and not struck(first)
        later = node.pinfold("run --job 3 --cores 4 -- true", status=125,
                             env=watching("open", "*/jobs/[12].1"))
        assert "wait for a job to end" in later.err and not struck(later)
        assert not (node.state_dir / "sweep").exists(), "their monitors try again"
        for job in "1.1", "2.1":
            os.kill(node.progress(job)["monitor"][0], signal.SIGKILL)
    wait_until(lambda: all(job["state"] != "stuck" for job in node.ps().values()))
    node.pinfold("run --job 3 --cores 4 -- true")


@long_on("v1")
def test_a_start_ends_only_the_dead_job_in_its_way_and_the_rest_follow(node):
    dead = [node.hold(f"run --job {job} {request}")
            for job, request in [(1, "--cores 1"), (2, "--cores 3"), (3, "--mem 32M")]]
    for job in dead:
        kill_supervisor(job)
    start = node.pinfold("run --job 4 --cores 2 -- true", env=watching("remove", "*/jobs/[123].1"))
    assert [line[-3:] for line in start.err.splitlines() if "struck" in line] == ["2.1"]
    wait_until(lambda: not node.leftovers(), "the sweep in the background")
    assert reasons(node) == {1: "lost", 2: "lost", 3: "lost", 4: "exited"}


@boots("v2")
def test_a_refusal_waits_for_no_dead_job_whose_end_would_not_help(node):
    living = node.hold("run --job 1 --cores 3")
    kill_supervisor(node.hold("run --job 2 --cores 1"))
    start = node.pinfold("run --cores 2 -- true", status=125, env=watching("write", "*/jobs/2.1"))
    assert not struck(start)
    wait_until(lambda: set(node.ps()) == {"1.1"}, "the sweep in the background")
    living.release()


@boots("v2")
def test_a_start_clears_a_dead_job_whose_journal_was_removed(node):
    kill_supervisor(node.hold("run --job 1 --cores 4"))
    (node.state_dir / "jobs/1.1").unlink()
    node.pinfold("run --job 2 --cores 4 -- true")
    assert reasons(node) == {1: "lost", 2: "exited"}


@boots("v2")
def test_the_first_start_after_a_reboot_leaves_the_lost_jobs_to_the_background(node):
    for job in "1.1", "2.1":
        node.start(job, "--cores 2")
    journals = {path: path.read_bytes() for path in node.state_dir.glob("jobs/*")}
    for job in "1.1", "2.1":
        node.finish(job)
    (node.spool_dir / "reports.jsonl").unlink()
    for path, content in journals.items():
        path.write_bytes(content)
    (node.dir / "boot_id").write_text(f"{uuid.uuid4()}\n")
    rebooted = ["unshare", "-m", "sh", "-c",
                'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"',
                node.dir / "boot_id"]
    start = node.pinfold("run --job 3 --cores 4 -- true", via=rebooted,
                         env=watching("write,remove", "*/jobs/[12].1"))
    assert not struck(start)
    wait_until(lambda: not node.leftovers(), "the sweep in the background")
    assert reasons(node) == {1: "lost", 2: "lost", 3: "exited"}


@boots("v2")
def test_a_locked_job_and_a_hung_one_hold_up_the_sweep_of_no_other(node, disk):
    node.configure(kill_timeout="1h")
    with frozen(disk):
        kill_supervisor(node.hold("run --job 1"))
        kill_supervisor(hold_unkillable(node, "run --job 2", disk))
        kill_supervisor(node.hold("run --job 3"))
        with open(node.state_dir / "jobs/1.1") as journal:
            fcntl.flock(journal, fcntl.LOCK_EX)
            gc = node.spawn("gc")
            wait_until(node.reports, "a report")
            assert reasons(node) == {3: "lost"}
    gc.ends()
    assert reasons(node) == {1: "lost", 2: "lost", 3: "lost"}


@boots("v2")
def test_a_sweep_of_a_sound_node_reads_no_journal_under_the_hosts_lock(node):
    jobs = [node.hold("run --job 1 --cores 1"), node.hold("run --job 2")]
    for nth in 1, 2, 3:
        gc = node.spawn("gc", env=fault("stop", "open", "*/jobs/2.1", nth))
        assert halts(gc)
        host = os.open(node.state_dir / "jobs", os.O_RDONLY)
        fcntl.flock(host, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(host)
        gc.send_signal(signal.SIGCONT)
        gc.ends()
    for job in jobs:
        job.release()


def kill_between_freeze_and_thaw(node, job, name):
    kill = node.pinfold(f"kill --job {job} --signal {name}", status=-signal.SIGKILL,
                        env=fault("kill", "open", "*/cgroup.procs", 1))
    assert struck(kill) and is_frozen(node, job)


def test_recovery_thaws_a_job_that_a_killed_kill_left_frozen(node):
    node.configure(freeze_quarantine=True)
    node.start("1.1")
    node.pinfold("join --job 1.1 --", *stray(node, "daemon"))
    task = node.hold("join --job 1.1")
    kill_between_freeze_and_thaw(node, "1.1", "CONT")
    node.pinfold("gc")
    assert not is_frozen(node, "1.1") and is_frozen(node, "1.1/0")
    task.release()
    node.finish("1.1")


def test_recovery_thaws_no_job_that_was_suspended_on_purpose(node):
    jobs = [node.hold(f"run --job {job}") for job in (1, 2, 3)]
    node.pinfold("suspend --job 1.1")
    kill_between_freeze_and_thaw(node, "1.1", "CONT")
    kill_between_freeze_and_thaw(node, "2.1", "CONT")
    node.pinfold("suspend --job 2.1")
    # As a scheduler does, or a release that keeps no record of it.
    node.pinfold("kill --job 3.1 --signal CONT")
    name, value = ("freezer.state", "FROZEN") if node.layout == "v1" else ("cgroup.freeze", "1")
    (node.cgroup("3.1", "freezer") / name).write_text(value)
    node.pinfold("gc")
    for number, job in enumerate(jobs, 1):
        assert is_frozen(node, f"{number}.1")
        node.pinfold(f"resume --job {number}.1")
        job.release()


def warnings(node):
    findings = map(json.loads, node.pinfold("doctor --json jobs").out.splitlines())
    return [f"{f['message']}; {f['remedy']}" for f in findings if f["level"] != "ok"]


@boots("v2")
def test_doctor_reports_a_missing_monitor_and_its_remedy_works(node):
    node.start("1.1", "--time 1h")
    assert warnings(node) == []
    monitor = node.progress("1.1")["monitor"][0]
    os.kill(monitor, signal.SIGKILL)
    wait_until(lambda: not alive(monitor))
    [warning] = warnings(node)
    assert "monitor is missing" in warning and "1.1" in warning and "pinfold gc" in warning
    node.pinfold("gc")
    assert warnings(node) == []
    node.finish("1.1")


@boots("v2")
@pytest.mark.parametrize("role", ["monitor", "supervisor"])
def test_doctor_reports_a_stopped_process(node, role):
    node.start("1.1")
    task = node.hold("join --job 1.1")
    pid = task.pid if role == "supervisor" else node.progress("1.1")["monitor"][0]
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: kernel.state_of(pid) == "T")
    [warning] = warnings(node)
    assert f"the {role} of job 1.1 (process {pid})" in warning and "kill -CONT" in warning
    os.kill(pid, signal.SIGCONT)
    assert warnings(node) == []
    task.release()
    node.finish("1.1")


@boots("v2")
def test_recovery_enforces_the_time_limit_of_a_stopped_supervisor(node):
    node.configure(term_grace="100ms")
    job = node.hold("run --job 1 --time 3s")
    job.send_signal(signal.SIGSTOP)
    wait_until(lambda: any("past the time limit" in warning for warning in warnings(node)))
    node.pinfold("gc")
    wait_until(lambda: not alive(job.task))
    assert kernel.state_of(job.pid) == "T"
    job.send_signal(signal.SIGCONT)
    job.ends(None)
    assert reasons(node) == {1: "timeout"}


@boots("v2")
def test_recovery_kills_a_dead_job_whose_lock_stays_held_and_names_the_holder(node):
    node.configure(kill_timeout="100ms")
    job = node.hold("run --job 1")
    kill_supervisor(job)
    with open(node.state_dir / "jobs/1.1") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        gc = node.pinfold("gc")
        assert "left for a later recovery" in gc.err and str(os.getpid()) in gc.err
        wait_until(lambda: not alive(job.task))
    node.pinfold("gc")
    assert reasons(node) == {1: "lost"}
