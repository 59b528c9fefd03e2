"""Killing a job and enforcing its time limit wait neither for a disk nor for the job's lock."""

import contextlib
import errno
import fcntl
import signal
import subprocess
import sys

import pytest

from harness import MEMORY, alive, boots, kernel, long_on, unsanitized, wait_until
from harness.disks import awaits_thaw, freezable, frozen
from harness.faults import fault, halts
from harness.gpus import CARD_A, Gpus, unmeasured
from test_c_interface import LIBRARY, Daemon

pytestmark = [boots(*MEMORY), long_on("v1")]

# Its first line of input makes it fork, which the monitor must save. Its second one ends it.
FORKS = "echo $$; read -r _; sleep 999 & echo $!; read -r _; exit 0"


@pytest.fixture
def volume(node):
    node.configure(sample_interval="200ms", term_grace="500ms")
    return freezable(node, "state_dir")


def supervised(node, job, request="", script=FORKS):
    held = node.hold(f"run --job {job} {request}", "sh", "-c", script, bufsize=0)
    held.monitor = held.pid
    return held


def joined(node, job, request="", script=FORKS):
    node.start(job, request)
    return join(node, job, script)


def join(node, job, script=FORKS):
    held = node.hold(f"join --job {job}", "sh", "-c", script, bufsize=0)
    held.monitor = node.progress(job)["monitor"][0]
    return held


def stall(*jobs):
    """Gets each job's monitor stuck in a write, with the job's lock held."""
    for job in jobs:
        job.stdin.write(b"\n")
    for job in jobs:
        job.child = int(job.lines(2)[1])
        wait_until(lambda: awaits_thaw(job.monitor), "a write to state_dir")


def await_death(*pids):
    wait_until(lambda: not any(map(alive, pids)), "a kill before the thaw")


def outcomes(node):
    return {report["job"]: report["outcome"] for report in node.reports()}


@contextlib.contextmanager
def locked(node, job):
    """As a process does that was stopped with the job's lock."""
    with open(node.state_dir / "jobs" / job) as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        yield


def test_the_time_limit_holds_and_is_the_first_cause(node, volume):
    deaf = f"trap '' TERM; {FORKS}"
    jobs = [joined(node, "1.1", "--time 12s", deaf), supervised(node, "2.1", "--time 10s", deaf),
            supervised(node, "3.1", "--time 10s", "echo $$; exec sleep 999")]
    with frozen(volume):
        stall(*jobs[:2])
        await_death(*[job.task for job in jobs], jobs[0].child, jobs[1].child)
        node.pinfold("kill --job 1")
    for job in jobs:
        job.ends(124)
    node.finish("1.1")
    assert outcomes(node) == {1: "timeout", 2: "timeout", 3: "timeout"}


def test_a_kill_acts_and_returns_before_the_thaw(node, volume):
    says = f"trap 'echo told' USR1; trap '' PIPE; {FORKS.replace('exit 0', 'exec hold')}"
    quiet = [supervised(node, "1.1"), joined(node, "2.1")]
    stalled = [supervised(node, "3.1"), joined(node, "4.1"), supervised(node, "5.1", script=says)]
    kernel.await_wakeups(quiet[1].monitor)
    node.pinfold("suspend --job 2")
    with frozen(volume):
        assert "there is no job 9.1" in node.refuses("kill --job 9")
        stall(*stalled)
        node.pinfold("kill --job 5 --signal USR1")
        assert stalled[2].lines(3)[2] == "told"
        for number in range(1, 6):
            node.pinfold(f"kill --job {number}")
        assert not any(alive(job.task) for job in quiet + stalled)
        assert not any(alive(job.child) for job in stalled)
    for job in quiet + stalled:
        job.ends(137)
    assert node.finish("2.1")["suspended_seconds"] > 0
    node.finish("4.1")
    assert outcomes(node) == dict.fromkeys(range(1, 6), "cancelled")


def test_a_job_that_ends_has_its_leftover_processes_named_and_killed(node, volume):
    ends, signalled, finished = jobs = [supervised(node, "1.1"), supervised(node, "2.1"),
                                        joined(node, "3.1")]
    # Its monitor has nothing to save, so the lock is free.
    node.start("4.1")
    daemon = int(node.pinfold("join --job 4 -- sh -c", "sleep 999 & echo $!").out)
    kernel.await_wakeups(node.progress("4.1")["monitor"][0])
    with frozen(volume):
        stall(*jobs)
        ends.stdin.write(b"\n")
        signalled.send_signal(signal.SIGTERM)
        finishes = [node.spawn(f"finish --job {number}") for number in (3, 4)]
        await_death(daemon, *[pid for job in jobs for pid in (job.task, job.child)])
        assert "no longer running" in node.refuses("kill --job 1")
    for process, status in zip(jobs + finishes, (0, 143, 137, 0, 0)):
        process.ends(status)
    assert outcomes(node) == {1: "ok", 2: "failed", 3: "failed", 4: "ok"}
    named = {report["job"]: {process["pid"] for process in report["rogues"]["processes"]}
             for report in node.reports()}
    assert named == {1: {ends.child}, 2: {signalled.child}, 3: {finished.task, finished.child},
                     4: {daemon}}


@boots("v2")
def test_a_daemon_kills_a_job_and_gives_another_up(node, volume):
    daemon, owner = Daemon(node), node.scratch / "owner"
    owner.touch()
    killed = daemon.start(1)
    daemon.start(2, owner_path=str(owner))
    jobs = [join(node, job) for job in ("1.1", "2.1")]
    with frozen(volume):
        stall(*jobs)
        daemon.call("kill", killed, signal.SIGKILL)
        owner.unlink()
        await_death(*[pid for job in jobs for pid in (job.task, job.child)])
    for job in jobs:
        job.ends(137)
    daemon.ask("finish", killed)
    daemon.library.pinfold_close(daemon.host)
    wait_until(lambda: len(node.reports()) == 2, "the monitor's Finish")
    assert outcomes(node) == {1: "cancelled", 2: "lost"}


def test_a_task_that_was_entering_does_not_escape_a_kill(node, volume):
    """On cgroup v1 the kill also removes the task's leaf, which is still empty."""
    node.start("1.1")
    kernel.await_wakeups(node.progress("1.1")["monitor"][0])
    with frozen(volume):
        task = node.spawn("join --job 1 -- sleep 999")
        wait_until(lambda: awaits_thaw(task.pid), "its write to state_dir")
        node.pinfold("kill --job 1")
    task.ends(137)
    node.pinfold("join --job 1 -- true")
    assert node.finish("1.1")["outcome"] == "cancelled"


def test_an_oom_kill_ends_the_whole_job(node, volume):
    script = FORKS.replace("exit 0", "use fill 100; wait")
    jobs = [start(node, job, "--mem 32M --oom-kills job", script)
            for start, job in ((supervised, "1.1"), (joined, "2.1"))]
    with frozen(volume):
        stall(*jobs)
        for job in jobs:
            job.stdin.write(b"\n")
        await_death(*[pid for job in jobs for pid in (job.task, job.child)])
    for job in jobs:
        job.ends(137)
    node.finish("2.1")
    assert [report["exit"]["reason"] for report in node.reports()] == ["oom", "oom"]


@boots("v2")
def test_a_job_that_was_ended_for_idle_gpus_is_killed_after_its_grace(node, volume):
    gpus = Gpus(node, *unmeasured(CARD_A), idle_gpus_warn="500ms", idle_gpus_end="1s",
                term_grace="3s")
    job = supervised(node, "1.1", "--gpus 1",
                     "trap 'echo asked' TERM; echo $$; while :; do sleep 9 & wait; done")
    gpus.play(CARD_A)
    assert job.lines(2)[1] == "asked"
    with frozen(volume):
        await_death(job.task)
    job.ends(137)
    assert node.report()["outcome"] == "cancelled" and node.report()["idle_gpus"]["ended_seconds"]


def test_a_held_lock_delays_no_resume_and_no_kill(node):
    job = joined(node, "1.1", script="echo $$; read -r _; echo again; read -r _")
    node.pinfold("suspend --job 1")
    with locked(node, "1.1"):
        node.pinfold("resume --job 1")
        job.stdin.write(b"\n")
        assert job.lines(2)[1] == "again"
        assert node.ps()["1.1"]["state"] == "running"
        node.pinfold("kill --job 1")
        assert not alive(job.task)
    job.ends(137)
    assert node.finish("1.1")["outcome"] == "cancelled"


@boots("v2")
def test_each_kill_without_the_lock_hits_the_tasks_that_are_entering_and_no_later_one(node):
    node.start("1.1")
    # It has opened the job, and has not begun to enter.
    later = node.spawn("join --job 1 -- sleep 0.5", env=fault("stop", "open", "/dev/tty"))
    assert halts(later)
    with locked(node, "1.1"):
        node.pinfold("kill --job 1")
    later.send_signal(signal.SIGCONT)
    later.ends(0)
    with locked(node, "1.1"):
        entering = node.spawn("join --job 1 -- sleep 999")
        wait_until(lambda: kernel.awaits_file_lock(entering.pid), "its wait for the job's lock")
        node.pinfold("kill --job 1")
    entering.ends(137)
    node.finish("1.1")


@boots("v2")
def test_a_journal_that_loses_its_progress_under_a_held_lock_stops_no_kill(node):
    job = joined(node, "1.1")
    journal = node.state_dir / "jobs/1.1"
    with locked(node, "1.1"):
        # It opens the file a second time when it has given up on the lock.
        kill = node.spawn("kill --job 1", env=fault("stop", "open", "*/jobs/1.1", nth=2))
        assert halts(kill)
        whole = journal.read_bytes()
        journal.write_bytes(whole[:whole.index(b"\n") + 1])
        kill.send_signal(signal.SIGCONT)
        kill.ends()
        assert not alive(job.task)
        journal.write_bytes(whole)
    job.ends(137)
    assert node.finish("1.1")["outcome"] == "cancelled"


@boots("v2")
def test_supervisors_and_monitors_outlast_the_deadline_of_a_lock(node, syslog):
    node.configure(lock_timeout="1s")
    script = "echo $$; read -r _; exit 3"
    jobs = [supervised(node, "1.1", script=script), joined(node, "2.1", script=script)]
    node.start("3.1")
    node.pinfold("join --job 3 -- true")
    with locked(node, "1.1"), locked(node, "2.1"), locked(node, "3.1"):
        for job in jobs:
            job.stdin.close()
        assert "gave up waiting for the lock" in node.refuses("finish --job 3")
        for job in jobs:
            syslog.await_line("end is held up", "gave up waiting for the lock", pid=job.pid)
        syslog.await_line("gave up waiting for the lock", pid=node.progress("3.1")["monitor"][0])
    for job in jobs:
        job.ends(3)
    wait_until(lambda: len(node.reports()) == 2, "the monitor's Finish")
    node.finish("2.1")
    codes = {report["job"]: report["exit"]["code"] for report in node.reports()}
    assert codes == {1: 3, 2: 3, 3: 0}


# pinfold_join moves its caller into the job, so that is a process of its own.
LAUNCHER = """
import ctypes, os, sys
library, host, seat = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_void_p()
job = (ctypes.c_uint64 * 7)(56, 1, 1)
assert library.pinfold_open(sys.argv[2].encode(), ctypes.byref(host), None) == 0
assert library.pinfold_join(host, job, None, b"task", ctypes.byref(seat), None) == 0
print(os.getpid(), flush=True)
sys.stdin.read()
os._exit(library.pinfold_leave(seat, 3 << 8, None))
"""


@boots("v2")
@unsanitized("the launcher loads no sanitizer")
def test_a_launcher_that_gives_up_on_the_lock_loses_no_exit_status(node):
    node.configure(lock_timeout="1s")
    node.start("1.1")
    launcher = node.background(sys.executable, "-Sc", LAUNCHER, LIBRARY, node.config,
                               stdin=subprocess.PIPE)
    launcher.lines(1)
    with locked(node, "1.1"):
        launcher.stdin.close()
        launcher.ends(errno.ETIMEDOUT)
    assert node.finish("1.1")["exit"]["code"] == 3
