"""Nothing of a job outlives it, and what had to be killed is named."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import LAYOUTS, MEMORY, OLD_KERNEL, alive, boots, fault, kernel, long_on, wait_until
from harness.disks import frozen
from harness.faults import NO_FREEZER, halts
from harness.strays import hold_unkillable, stray, strays_live

pytestmark = boots(*LAYOUTS)

kernels = pytest.mark.parametrize("env", [
    pytest.param({}, id="new"), pytest.param(OLD_KERNEL, id="old"),
    pytest.param(NO_FREEZER, id="no-freezer", marks=boots("v2"))])


@kernels
@pytest.mark.parametrize("kind", ["daemon", "stopped", "headless", "hopper", "bomb", "namespaces"])
def test_no_stray_survives(node, kind, env):
    job = node.hold("run", *stray(node, kind), env=env)
    assert strays_live(node)
    job.release()
    assert not strays_live(node)
    assert node.leftovers() == []
    rogues = node.report()["rogues"]
    assert rogues["stuck"] == []
    # Without a freezer, a hopper can be between two pids whenever it is looked for.
    assert rogues["count"] >= (kind != "hopper")


@kernels
def test_finish_kills_a_hopper_in_quarantine(node, env):
    node.start("1.1", env=env)
    node.pinfold("join --job 1.1 --", *stray(node, "hopper"), env=env)
    assert strays_live(node)
    node.finish("1.1", env=env)
    assert not strays_live(node)


def nest(node, job, pid):
    """Does what a job that owns its cgroups can: moves `pid` two levels down, and freezes both."""
    for root in node.roots():
        # In some v1 hierarchies a task has no cgroup of its own.
        for leaf in list((root / job).glob("[1-9]*/")) or root.glob(job):
            inner = kernel.make_cgroup(kernel.make_cgroup(leaf / "a b\\") / "0")
            kernel.make_cgroup(leaf / "empty")
            (inner / "cgroup.procs").write_text(str(pid))
            for group in inner, inner.parent:
                for name, value in ("freezer.state", "FROZEN"), ("cgroup.freeze", "1"):
                    if (group / name).exists():
                        (group / name).write_text(value)


@kernels
@long_on("hybrid")
@pytest.mark.parametrize("cpus", ["--cores 1", ""], ids=["dedicated", "shared"])
def test_cgroups_that_the_job_made_go_too(node, env, cpus):
    job = node.hold(f"run --job 1 {cpus}", *stray(node, "daemon"), env=env)
    nest(node, "1.1", job.task)
    assert kernel.cgroup_of(job.task).endswith("/a b\\/0")
    job.release()
    assert not strays_live(node)
    assert node.leftovers() == []
    assert [rogue["pid"] for rogue in node.report()["rogues"]["processes"]] == [job.task]


@pytest.mark.parametrize("calls, path", [
    ("open", "*/empty"), ("open,read", "*/empty/*"), ("remove", "*/empty")])
@long_on("hybrid")
def test_a_cgroup_may_vanish_during_the_walk(node, calls, path):
    job = node.hold("run --job 1", *stray(node, "daemon"),
                    env=OLD_KERNEL | fault("stop", calls, path, nth=1))
    nest(node, "1.1", job.task)
    job.stdin.close()
    assert halts(job)
    for root in node.roots():
        for group in [*root.glob("1.1/empty"), *root.glob("1.1/*/empty")]:
            group.rmdir()
    job.send_signal(signal.SIGCONT)
    job.ends()
    assert not strays_live(node)


def test_a_busy_rmdir_is_tried_again(node):
    done = node.run("--job 1", "true", env=fault("EBUSY", "remove", "*/pinfold/1.1/*", nth=1))
    assert "struck" in done.err
    assert node.leftovers() == []


@boots("v2", "cpuset")
def test_a_rogue_is_named_once_whatever_its_threads(node):
    done = node.run("", *stray(node, "threads"))
    rogues = done.report["rogues"]
    assert rogues["count"] == 1
    [rogue] = rogues["processes"]
    assert rogue["pid"] == int(done.out) and rogue["ns_pids"] == [rogue["pid"]]
    assert rogue["command"].startswith("stray threads")
    assert str(rogue["pid"]) in done.err and "stray threads" in done.err


@boots("v2", "v1")
def test_a_rogue_is_named_in_each_of_its_pid_namespaces(node):
    rogues = node.run("", *stray(node, "namespaces")).report["rogues"]["processes"]
    assert sorted(rogue["ns_pids"][1:] for rogue in rogues) == [[], [1], [2, 1]]
    assert all(rogue["ns_pids"][0] == rogue["pid"] for rogue in rogues)


@boots("v2", "cpuset")
def test_the_list_of_rogues_is_capped_and_the_count_is_not(node):
    rogues = node.run("", *stray(node, "crowd")).report["rogues"]
    assert rogues["count"] == 150
    assert 0 < len(rogues["processes"]) < 150


@boots("v2")
def test_a_hostile_command_line_is_escaped_and_bounded(node):
    words = [b'a\nb\x1b[2J"\\\xff\xc3', b"x" * 100_000]
    job = node.hold("run", *stray(node, "daemon"), *words)
    listings = [node.pinfold("ps").out, node.pinfold("ps --json").out]
    job.release()
    record = (node.spool_dir / "reports.jsonl").read_text(errors="strict")
    for text in job.err, record, *listings:
        assert all(line.isprintable() for line in text.splitlines())
        assert len(text) < 20_000
    assert json.loads(record)["rogues"]["processes"][0]["command"].startswith("stray daemon")


@boots("cpuset")
def test_a_stranger_that_gets_a_listed_pid_is_not_signalled(node):
    """Without a freezer, a rogue can exit at any point after Pinfold has read its pid."""
    for nth in range(1, 100):
        node.start("1.1")
        rogue = int(node.pinfold("join --job 1.1 --", *stray(node, "daemon")).out)
        finish = node.spawn("finish --job 1.1", env=fault("stop", "read", "/dev/cpuset/*", nth))
        if not halts(finish):
            break
        with contextlib.suppress(ProcessLookupError):
            os.kill(rogue, signal.SIGKILL)
        wait_until(lambda: kernel.state_of(rogue) is None, "the rogue to be reaped")
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(rogue - 1))
        stranger = node.background("hold", stdin=subprocess.PIPE)
        assert stranger.pid == rogue
        finish.send_signal(signal.SIGCONT)
        finish.ends()
        stranger.release(status=0)
    assert 2 < nth < 99


@long_on("hybrid")
def test_an_unkillable_process_keeps_only_its_own_grant(node, disk):
    node.configure(kill_timeout="300ms", sample_interval="100ms")
    with frozen(disk):
        job = hold_unkillable(node, "run --job 1 --cores 1", disk)
        job.release()
        [stuck] = node.report()["rogues"]["stuck"]
        assert (stuck["pid"], stuck["state"]) == (job.task, "D")
        assert (stuck["wchan"] or "0") == kernel.proc_file(job.task, "wchan")
        assert "stuck" in job.err
        assert kernel.cgroup_of(job.task).startswith("/pinfold/1.1/")

        node.pinfold("gc", status=None)
        assert node.ps()["1.1"]["state"] == "stuck"
        held = kernel.id_set(node.report()["grant"]["cpus"])
        other = node.run("--cores 1", "true").report
        assert not held & kernel.id_set(other["grant"]["cpus"])
        node.refuses(f"run --cores {4 if node.boot.shape == '2x2x1' else 2} -- true")
    wait_until(lambda: not node.leftovers(), "the job to be released without anyone's help")
    assert not alive(job.task)
    assert [report["job"] for report in node.reports()].count(1) == 1


@boots(*MEMORY)
def test_the_process_limit_holds_a_fork_bomb(node):
    report = node.run("--pids 12", *stray(node, "bomb")).report
    assert report["rogues"]["count"] in (11, 12)
    assert report["peak_processes"] == 12 or kernel.RELEASE < (6, 1)  # without pids.peak
    assert not strays_live(node)
