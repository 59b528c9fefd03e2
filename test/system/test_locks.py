"""Waiting for a lock or a helper: no wait is endless or silent, and none stops the node."""

import ctypes
import os
import signal
import subprocess

import pytest

from harness import boots, kernel
from harness.faults import OLD_KERNEL, fault, halts
from harness.kernel import wait_until

pytestmark = boots("v2")

PTRACE_SEIZE = 0x4206


def stopped_agent(node):
    """An agent that has stopped in its sweep, with the host's lock."""
    node.configure(agent_socket=node.dir / "agent.sock")
    agent = node.background(node.programs / "pinfold-agent",
                            env=fault("stop", "open", "*/state/ledger", nth=1))
    assert halts(agent)
    return agent


def stopped_start(node):
    """A supervisor that has stopped with the host's lock."""
    run = node.spawn("run --job 1 -- true", env=fault("stop", "mkdir", "*/pinfold/1.1", nth=1))
    assert halts(run)
    return run


def trace(process):
    """As a debugger does, which keeps the process stopped whatever signals it gets."""
    for thread in os.listdir(f"/proc/{process.pid}/task"):
        assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, int(thread), None, None) == 0
    wait_until(lambda: kernel.state_of(process.pid) == "t")


def hold_lock(node, path, **options):
    holder = node.background("flock", "--no-fork", path, "hold", stdin=subprocess.PIPE, **options)
    holder.lines()
    return holder


@pytest.mark.parametrize("kernel_age", [{}, OLD_KERNEL], ids=["new", "old"])
def test_a_stopped_agent_with_the_hosts_lock_is_continued(node, syslog, kernel_age):
    agent = stopped_agent(node)
    done = node.run("", "true", env=kernel_age)
    said = f"process {agent.pid} (pinfold-agent), which is stopped; sent it SIGCONT"
    assert said in done.err
    syslog.await_line(said)
    assert kernel.state_of(agent.pid) in "RS"


def test_a_stopped_supervisor_is_continued_and_keeps_its_job(node):
    run = stopped_start(node)
    node.pinfold("run --job 2 -- true")
    run.ends()
    assert [report["exit"]["reason"] for report in node.reports()] == ["exited"] * 2


def test_an_agent_that_cannot_be_continued_is_killed(node):
    node.configure(lock_timeout="2s")
    agent = stopped_agent(node)
    threads = [int(thread) for thread in os.listdir(f"/proc/{agent.pid}/task")]
    trace(agent)
    assert "which is stopped by a debugger; sent it SIGKILL" in node.run("", "true").err
    for thread in set(threads) - {agent.pid}:
        os.waitpid(thread, 0x40000000)  # __WALL: a tracer reaps each thread
    while not os.WIFSIGNALED(status := os.waitpid(agent.pid, 0)[1]):
        pass
    assert os.WTERMSIG(status) == signal.SIGKILL


def test_a_supervisor_that_cannot_be_continued_is_named_and_spared(node):
    node.configure(lock_timeout="1s")
    run = stopped_start(node)
    trace(run)
    waiting, failure = node.refuses("run --job 2 -- true").splitlines()
    holder = f"held by process {run.pid} (pinfold), which is stopped by a debugger"
    assert f"waiting for the lock on {node.state_dir}/jobs: it is {holder}" in waiting
    assert "gave up" in failure and f"{holder}; detach the debugger" in failure
    os.waitpid(run.pid, 0)  # its stop
    assert ctypes.CDLL(None).ptrace(17, run.pid, None, None) == 0  # PTRACE_DETACH
    run.send_signal(signal.SIGCONT)
    run.ends()
    assert node.report()["exit"]["reason"] == "exited"


@pytest.mark.parametrize("who", ["ada", "root"])
def test_no_signal_goes_to_the_holder_of_a_lock_that_users_can_take(node, user, who):
    """A user can hand such a lock to a setuid program."""
    node.configure(lock_timeout="500ms")
    node.run("", "true")
    (node.state_dir / "jobs").chmod(0o755)
    holder = hold_lock(node, node.state_dir / "jobs", user=user if who == "ada" else 0)
    holder.send_signal(signal.SIGSTOP)
    assert halts(holder)
    assert f"continue it with 'kill -CONT {holder.pid}'" in node.refuses("run -- true")
    assert kernel.state_of(holder.pid) == "T"


def test_the_deadline_is_for_one_holder_and_not_for_the_queue(node):
    node.configure(lock_timeout="2s")
    node.run("", "true")
    holder = hold_lock(node, node.state_dir / "jobs")
    run = node.spawn("run -- true")
    # One process with many threads, each of which books a job, looks like this.
    wait_until(lambda: os.utime(node.state_dir / "jobs") or "taking turns" in run.err)
    holder.release()
    run.ends()


def test_an_end_that_gives_up_on_the_hosts_lock_is_completed_later(node):
    node.configure(lock_timeout="500ms")
    job = node.hold("run --job 1 --cores 1")
    holder = hold_lock(node, node.state_dir / "jobs")
    assert f"process {holder.pid} (hold)" in job.release().err
    holder.release()
    node.assert_clean()
    assert node.report()["exit"]["reason"] == "exited"


def test_doctor_names_the_holder(node):
    node.configure(lock_timeout="500ms")
    node.run("", "true")
    holder = hold_lock(node, node.state_dir / "jobs")
    assert f"held by process {holder.pid} (hold)" in node.pinfold("doctor probe", status=1).out


def test_a_monitor_that_is_stopped_as_it_starts_is_continued(node):
    node.run("", "true")
    # Each of the two reads the file, and waits there until it is fed.
    pipe = node.dir / "pipe.toml"
    os.mkfifo(pipe)
    start = node.spawn("start --job 1.1 --config", pipe)
    pipe.write_text(node.config.read_text())
    [monitor] = wait_until(lambda: [pid for pid in kernel.pids()
                                    if "pinfold\0monitor\0" in kernel.proc_file(pid, "cmdline")])
    with pipe.open("w") as feed:
        os.kill(monitor, signal.SIGSTOP)
        feed.write(node.config.read_text())
    start.ends()
    node.finish("1.1")


def test_a_publisher_with_its_lock_is_not_taken_for_a_tool_that_may_be_killed(node):
    inbox = node.dir / "inbox"
    inbox.mkdir()
    publish = "publish --once --cluster one"
    first = node.spawn(publish, inbox, env=fault("stop", "open", inbox, nth=1))
    assert halts(first)
    said = f"process {first.pid} (pinfold-publish), which is stopped; sent it SIGCONT"
    assert said in node.pinfold(publish, inbox, status=None).err
    first.ends(None)
    assert "0 summaries written" in first.out


def test_a_kill_writes_nothing_to_a_standard_error_that_might_hang(node):
    node.start("1.1")
    job = node.hold("join --job 1")
    holder = hold_lock(node, node.state_dir / "jobs/1.1")
    holder.send_signal(signal.SIGSTOP)
    assert halts(holder)
    assert node.pinfold("kill --job 1").err == ""
    assert not kernel.alive(job.task)
    holder.send_signal(signal.SIGCONT)
    holder.release()
    job.ends(137)
    node.finish("1.1")
