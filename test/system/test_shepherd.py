"""How a task is started, and how its end and the signals meant for it are passed on."""

import contextlib
import json
import os
import re
import signal
import subprocess

import pytest

from harness import (LAYOUTS, MIB, OLD_KERNEL, alive, boots, cgroup_of, cpus_of, id_set, kernel,
                     long_on, wait_until)
from harness.faults import STOPPED_AT_BIRTH, stopped_while_entering, struck
from harness.strays import stray, strays_live

pytestmark = boots("v2")


@boots("v2", "v1", "hybrid", "systemd")
def test_the_example_of_the_readme(node):
    done = node.run("--cores 1 --mem 256M", "sh", "-c", "setsid sleep 999 & exit 0")
    [rogue] = done.report["rogues"]["processes"]
    assert not alive(rogue["pid"]) and f"{rogue['pid']} (" in done.err and "sleep 999" in done.err
    assert done.report["exit"] == {"code": 0, "signal": None, "reason": "exited"}
    assert done.report["grant"]["memory_bytes"] == 256 * MIB
    assert done.report["unenforced"] == []


@boots(*LAYOUTS)
@pytest.mark.parametrize("env", [{}, OLD_KERNEL], ids=["new", "old"])
def test_the_task_is_inside_and_its_shepherd_outside(node, env):
    job = node.hold("run --cores 1", env=env)
    assert cgroup_of(job.task) == f"/pinfold/{job.pid}.0/{job.pid}"
    assert f"{job.pid}.0" not in kernel.proc_file(job.pid, "cgroup")
    cpus = cpus_of(job.task)
    job.release()
    assert cpus == id_set(node.report()["grant"]["cpus"])
    assert len(cpus) == int(node.boot.shape[-1])


@pytest.mark.parametrize("script, status, ending", [
    ("exit 3", 3, {"code": 3, "signal": None, "reason": "exited"}),
    ("exit 125", 125, {"code": 125, "signal": None, "reason": "exited"}),
    ("kill -SEGV $$", 139, {"code": None, "signal": 11, "reason": "signaled"})])
def test_run_and_join_exit_as_their_command(node, script, status, ending):
    assert node.run("", "sh", "-c", script, status=status).report["exit"] == ending
    node.start("1.1")
    node.pinfold("join --job 1.1 -- sh -c", script, status=status)
    node.finish("1.1")


@pytest.mark.parametrize("env", [{}, OLD_KERNEL], ids=["new", "old"])
@pytest.mark.parametrize("command, status", [
    ("no-such-command", 127), ("/no/such", 127), ("/etc/passwd", 126), ("/etc", 126)])
def test_a_command_that_cannot_run_exits_as_in_a_shell(node, command, status, env):
    done = node.run("", command, status=status, env=env)
    assert command in done.err and done.report["exit"]["code"] == status


def test_the_streams_arguments_and_environment_are_the_commands_own(node):
    (node.scratch / "input").write_text("in\n")
    with open(node.scratch / "input") as source:
        done = node.run("--quiet", "sh", "-c", 'cat; echo "$0|$1|$X|$PWD"; echo err >&2',
                        "--mem", "a b", stdin=source, env={"X": "x"})
    assert (done.out, done.err) == (f"in\n--mem|a b|x|{node.scratch}\n", "err\n")


@pytest.mark.parametrize("env", [{}, OLD_KERNEL], ids=["new", "old"])
def test_the_task_inherits_no_descriptor_or_signal_mask_of_pinfolds(node, env):
    job = node.hold("run --cores 1 --mem 64M --time 1h", env=env)
    assert sorted(os.listdir(f"/proc/{job.task}/fd")) == ["0", "1", "2"]
    status = kernel.proc_file(job.task, "status")
    assert re.findall(r"Sig(?:Blk|Ign):\s0*(\w)\n", status) == ["0", "0"]
    job.release()


def test_closed_streams_and_an_ignored_sigchld_do_no_harm(node):
    node.call("bash", "-c", "trap '' CHLD; exec pinfold run -- sh -c 'echo x; exit 3' <&- >&- 2>&-",
              status=3)
    assert node.report()["exit"]["code"] == 3


def test_a_closed_pipe_does_not_stop_the_teardown(node):
    reader, writer = os.pipe()
    os.close(reader)
    node.run("", *stray(node, "daemon"), stderr=writer)
    os.close(writer)
    assert not strays_live(node)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2"])
def test_signals_reach_the_task(node, name):
    job = node.hold("run", "sh", "-c", f"trap 'exit 9' {name}; echo $$; read line")
    job.send_signal(getattr(signal, f"SIG{name}"))
    job.ends(9)


@boots("v2", "cpuset")
@pytest.mark.parametrize("env", [{}, OLD_KERNEL], ids=["new", "old"])
def test_orphans_are_reaped_while_the_job_runs(node, env):
    job = node.hold("run", "sh", "-c", "(sleep 999 & echo $!); exec cat", env=env)
    wait_until(lambda: int(kernel.stat_of(job.task)[1]) == job.pid, "the shepherd to adopt it")
    os.kill(job.task, signal.SIGKILL)
    wait_until(lambda: kernel.state_of(job.task) is None, "the orphan to be reaped")
    job.release()


def test_a_crowd_of_orphans_is_reaped_after_one_wakeup(node):
    job = node.hold("run --job 1", "sh", "-c", "stray crowd lock </dev/null; exec cat")
    members = node.cgroup(f"1.1/{job.pid}/cgroup.procs").read_text().split()
    crowd = [int(pid) for pid in members if kernel.proc_file(pid, "comm") == "stray\n"]
    job.send_signal(signal.SIGSTOP)
    for pid in crowd:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(alive, crowd)), "the crowd to die")
    job.send_signal(signal.SIGCONT)
    wait_until(lambda: not any(map(kernel.state_of, crowd)), "the crowd to be reaped")
    job.release()


@boots("v2", "v1", "cpuset")
def test_the_time_limit_asks_first_and_then_kills(node):
    node.configure(term_grace="1s")
    script = "trap 'echo asked' TERM; while :; do read line; done"
    done = node.run("--time 4s", "sh", "-c", script, stdin=subprocess.PIPE, status=124)
    assert done.out == "asked\n"
    assert done.report["exit"] == {"code": None, "signal": 9, "reason": "timeout"}
    assert done.report["wall_seconds"] >= 5


@boots("v2", "v1")
def test_a_suspended_job_still_meets_its_time_limit(node):
    node.configure(term_grace="100ms")
    job = node.hold("run --job 1 --time 6s")
    node.pinfold("suspend --job 1.1")
    job.ends(124)


def test_the_report_says_who_ran_what_and_is_copied(node):
    report = node.run("--job 42 --label account=physics --report copy", "burn", "300").report
    assert json.loads((node.scratch / "copy").read_text()) == report
    assert [report[key] for key in ("schema", "job", "task", "host", "user", "uid", "labels")] == [
        1, 42, 1, "node1", "root", 0, {"account": "physics"}]
    assert report["started"] < report["ended"] and "burn 300" == report["command"]


@boots("v2", "v1")
def test_a_user_gets_their_own_groups(node, user):
    done = node.run(f"--user {user}", "cat", "/proc/self/status", extra_groups=[0, 6])
    status = {line.split(":")[0]: line.split()[1:] for line in done.out.splitlines()}
    assert status["Uid"] == status["Gid"] == ["4100"] * 4
    assert status["Groups"] == ["4100", "4101"]
    assert int(status["CapEff"][0], 16) == int(status["CapPrm"][0], 16) == 0
    assert (done.report["user"], done.report["uid"]) == (user, 4100)


def test_a_task_that_cannot_become_its_user_does_not_run(node, user):
    done = node.run(f"--user {user}", "touch", "ran", status=125,
                    via=["setpriv", "--bounding-set=-setuid"])
    assert "cannot become the task's user" in done.err and not (node.scratch / "ran").exists()


def test_a_user_who_stops_a_newborn_task_does_not_hold_up_the_finish(node, user):
    node.start("1.1", f"--user {user}")
    shepherd = node.spawn("join --job 1.1 -- true", env=STOPPED_AT_BIRTH)
    members = node.cgroup(f"1.1/{shepherd.pid}/cgroup.procs")
    task = int(wait_until(lambda: members.exists() and members.read_text()))
    wait_until(lambda: kernel.state_of(task) == "T", "the task to stop")
    node.finish("1.1")
    shepherd.ends(137)


def test_a_task_that_is_stopped_while_it_enters_is_continued(node):
    node.start("1.1")
    shepherd = node.spawn("join --job 1.1 -- touch ran", env=stopped_while_entering(2))
    shepherd.ends()
    assert struck(shepherd) and (node.scratch / "ran").exists()
    node.finish("1.1")


@long_on("v2")
def test_a_task_that_never_gets_in_is_named_and_killed(node):
    node.start("1.1")
    shepherd = node.spawn("join --job 1.1 -- touch ran", env=stopped_while_entering(1000))
    shepherd.ends(125)
    assert "cannot get an answer from the new task" in shepherd.err and "stopped" in shepherd.err
    assert not (node.scratch / "ran").exists()
    node.pinfold("join --job 1.1 -- true")
    node.finish("1.1")


@boots(*LAYOUTS, "systemd")
def test_a_user_cannot_widen_or_leave_the_job(node, user):
    script = """echo $$; read files
        taskset -pc 0-3 $$
        for file in $files; do { true >>$file; } 2>/dev/null && echo opened $file; done
        echo done; read end"""
    job = node.hold(f"run --job 1 --cpus 1 --mem 64M --best-effort --user {user}",
                    "sh", "-c", script, umask=0)
    files = [node.state_dir / "ledger", node.state_dir / "jobs/1.1"]
    for root in node.roots("1.1"):
        for group in root.parent, root, root / "1.1", *root.glob("1.1/*/"):
            assert group.stat().st_mode & 0o022 == 0
            files += [file for file in group.iterdir() if file.name in (
                "tasks", "cgroup.procs", "cpus", "cpuset.cpus", "memory.max",
                "memory.limit_in_bytes", "cgroup.freeze", "freezer.state")]
    job.stdin.write(" ".join(map(str, files)).encode() + b"\n")
    job.stdin.flush()
    wait_until(lambda: job.out.endswith("done\n"))
    assert "opened" not in job.out and "new affinity" in job.out
    assert cpus_of(job.task) == {1}
    job.release(status=1)


@boots("v2", "v1")
def test_the_callers_own_binding_does_not_narrow_the_job(node):
    job = node.hold("run --cpus 1-3", via=["taskset", "-c", "0-1"])
    assert cpus_of(job.task) == {1, 2, 3}
    job.release()
