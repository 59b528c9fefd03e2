"""Pinfold's own processes are the OOM killer's last choice, and nobody inherits that."""

import contextlib
from pathlib import Path

import pytest

from harness import boots, kernel, long_on
from harness.kernel import wait_until

pytestmark = boots("v2")

SHOW = ["cat", "/proc/self/oom_score_adj"]


def at_score(score):
    return ["choom", "-n", score, "--"]


def score_of(pid):
    return int(kernel.proc_file(pid, "oom_score_adj"))


@contextlib.contextmanager
def immune(pids):
    scores = {pid: kernel.proc_file(pid, "oom_score_adj") for pid in pids}

    def give(pid, score):
        with contextlib.suppress(OSError):
            Path(f"/proc/{pid}/oom_score_adj").write_text(score)
    for pid in scores:
        give(pid, "-1000")
    try:
        yield
    finally:
        for pid, score in scores.items():
            give(pid, score)


@boots("v2", "v1")
@long_on("v1")
def test_the_hosts_oom_killer_takes_the_jobs_processes_first(node):
    """Each of the 60 workers is smaller than any process of Pinfold's."""
    harness = kernel.pids()
    node.configure(agent_socket=node.dir / "agent.sock")
    agent = node.background(node.programs / "pinfold-agent")
    node.start("2.1")
    node.start("3.1")
    joined = node.hold("join --job 3.1")
    crowd = node.hold("run --job 1", "sh", "-c",
                      "for n in $(seq 60); do sleep 999 & done; exec hold")
    monitors = [pid for pid in kernel.pids()
                if "pinfold\0monitor\0" in kernel.proc_file(pid, "cmdline")]
    ours = [agent.pid, joined.pid, crowd.pid, *monitors]
    assert [score_of(pid) for pid in ours] == [-999] * 5

    def workers():
        return sum(kernel.proc_file(pid, "comm") == "sleep\n" and kernel.alive(pid)
                   for pid in kernel.pids() - harness)
    wait_until(lambda: workers() == 60)
    with immune({*harness, joined.task, crowd.task}):
        for left in 59, 58, 57:
            Path("/proc/sysrq-trigger").write_text("f")
            wait_until(lambda: workers() == left or not all(map(kernel.alive, ours)))
            assert all(map(kernel.alive, ours))
    node.pinfold("gc")
    assert not node.reports()
    crowd.release(None)
    joined.release()
    node.finish("2.1")
    node.finish("3.1")
    assert "lost" not in [report["exit"]["reason"] for report in node.reports()]


@pytest.mark.parametrize("caller, supervisor, task", [
    (0, -999, 0), (300, -999, 300), (-500, -999, 0), (-1000, -1000, 0)])
def test_a_task_gets_its_callers_score_but_no_negative_one(node, caller, supervisor, task):
    job = node.hold("run", via=at_score(caller))
    assert (score_of(job.pid), score_of(job.task)) == (supervisor, task)
    job.release()


def test_a_task_cannot_take_its_supervisors_score_back(node, user):
    done = node.run(f"--user {user}", *at_score(-1), "true", status=1)
    assert "Permission denied" in done.err


def test_a_caller_that_may_not_lower_its_score_runs_jobs_as_before(node):
    job = node.hold("run", via=[*at_score(200), "setpriv", "--bounding-set=-sys_resource"])
    assert (score_of(job.pid), score_of(job.task)) == (200, 200)
    job.release()


def test_a_command_that_runs_without_a_job_gets_its_callers_score(node):
    node.configure(mode="watch", state_dir="/proc/nowhere")
    done = node.pinfold("run --", *SHOW, via=at_score(300))
    assert "without a job" in done.err and done.out == "300\n"


def test_a_hook_does_not_inherit_the_protection(node):
    seen = node.scratch / "scores"
    script = (f"cat /proc/$PPID/oom_score_adj /proc/self/oom_score_adj >{seen}.new; "
              f"mv {seen}.new {seen}")
    node.configure(delivery={"hook": ["/bin/sh", "-c", script]})
    node.run("", "true")
    wait_until(seen.exists)
    assert seen.read_text().split() == ["-999", "0"]
