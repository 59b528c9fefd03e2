"""start, join and finish with several shepherds, and the commands that act on a live job."""

import os
import signal
import subprocess

import pytest

from harness import (LAYOUTS, MEMORY, MIB, OLD_KERNEL, alive, boots, cgroup_of, cpus_of, fault,
                     kernel, wait_until)
from harness.faults import halts, struck
from harness.strays import stray, strays_live

pytestmark = boots(*LAYOUTS)


def is_frozen(node, path):
    if node.layout == "v1":
        return (node.cgroup(path, "freezer") / "freezer.state").read_text() == "FROZEN\n"
    return "frozen 1" in (node.cgroup(path, "") / "cgroup.events").read_text()


@pytest.mark.parametrize("env", [{}, OLD_KERNEL], ids=["new", "old"])
def test_two_shepherds_share_a_job_and_its_quarantine(node, env):
    run_id = node.start("7.2", "--cpus 0-1 --mem 64M --best-effort", env=env)
    first = node.hold("join --job 7.2 --cpus 0", *stray(node, "daemon"), env=env)
    second = node.hold(f"join --job 7.2 --run-id {run_id} --cpus 1", env=env)
    assert (cpus_of(first.task), cpus_of(second.task)) == ({0}, {1})
    assert cgroup_of(first.task) == f"/pinfold/7.2/{first.pid}"
    assert cgroup_of(second.task) == f"/pinfold/7.2/{second.pid}"

    first.release()
    assert alive(first.task) and cpus_of(first.task) <= {0, 1}
    assert kernel.subgroups(node.cgroup("7.2")) == ["0", str(second.pid)]
    with_leaves = {"cpuset": ["cpuset"], "hybrid": ["cpuset", "memory", ""]}
    for controller in with_leaves.get(node.layout, ["cpuset", "memory", "freezer"]):
        assert cgroup_of(first.task, controller) == "/pinfold/7.2/0"
    if node.layout != "cpuset":
        assert cgroup_of(first.task, "pids") == "/pinfold/7.2" + "/0" * (node.layout == "v2")
        limit = "memory.max" if node.layout == "v2" else "memory.limit_in_bytes"
        assert int(node.cgroup(f"7.2/{limit}", "memory").read_text()) == 64 * MIB
        assert not is_frozen(node, "7.2/0")

    second.release()
    assert node.reports() == []
    report = node.finish("7.2", env=env)
    assert not strays_live(node)
    assert report["run_id"] == run_id
    assert [rogue["pid"] for rogue in report["rogues"]["processes"]] == [first.task]


@boots("v2", "v1")
def test_the_site_can_freeze_the_quarantine(node):
    node.configure(freeze_quarantine=True)
    node.start("1.1")
    for _ in range(2):
        node.pinfold("join --job 1.1 --", *stray(node, "daemon"))
        wait_until(lambda: is_frozen(node, "1.1/0"))
    node.pinfold("suspend --job 1.1")
    node.pinfold("resume --job 1.1")
    assert is_frozen(node, "1.1/0")
    assert node.finish("1.1")["rogues"]["count"] == 2
    assert not strays_live(node)


@boots("v2", "v1")
def test_a_shepherd_cannot_be_bound_outside_its_job(node):
    node.start("1.1", "--cpus 0-1")
    assert "0-1" in node.refuses("join --job 1.1 --cpus 1-2 -- true")
    assert kernel.subgroups(node.cgroup("1.1")) == []
    node.finish("1.1")


def test_finish_ends_a_shepherd_that_is_still_there(node):
    node.start("1.1")
    shepherd = node.hold("join --job 1.1")
    node.finish("1.1")
    shepherd.ends(128 + signal.SIGKILL)
    assert len(node.reports()) == 1


@boots("v2", "v1", "cpuset")
@pytest.mark.parametrize("calls, path", [
    ("write", "*/reports.jsonl"), ("remove", "*/pinfold/1.1")])
def test_a_join_during_teardown_is_refused(node, calls, path):
    node.start("1.1")
    finish = node.spawn("finish --job 1.1", env=fault("stop", calls, path, nth=1))
    assert halts(finish)
    join = node.spawn("join --job 1.1 -- touch ran")
    again = node.spawn("finish --job 1.1")
    for waiter in join, again:
        wait_until(lambda: waiter.poll() is not None or kernel.awaits_file_lock(waiter.pid),
                   "a refusal, or a wait")
    finish.send_signal(signal.SIGCONT)
    assert "1.1" in join.ends(125).err
    finish.ends()
    again.ends()
    assert not (node.scratch / "ran").exists()
    assert len(node.reports()) == 1


@boots("v2", "v1")
def test_a_requeued_job_is_a_new_run(node):
    first = node.start("42.1", "--cores 1")
    node.pinfold("join --job 42.1 -- burn 1000")
    used = node.finish("42.1")["cpu"]
    node.pinfold("finish --job 42.1")

    second = node.start("42.1", "--cores 1")
    task = node.hold("join --job 42.1")
    node.pinfold(f"finish --job 42.1 --run-id {first}")
    node.refuses(f"join --job 42.1 --run-id {first} -- true")
    assert alive(task.task) and node.ps()["42.1"]["run_id"] == second != first
    task.release()
    assert sum(node.finish("42.1")["cpu"].values()) < 0.9 < sum(used.values())
    assert [report["run_id"] for report in node.reports()] == [first, second]


@boots("v2")
def test_a_live_job_is_not_started_twice(node):
    run_id = node.start("1.1")
    assert "1.1" in node.refuses("start --job 1.1")
    assert "1.1" in node.refuses("run --job 1.1 -- true")
    assert node.finish("1.1")["run_id"] == run_id


@boots("v2")
def test_the_monitor_does_not_hold_the_pipe_of_start(node):
    run_id = node.call("sh", "-c", "echo $(pinfold start --job 1.1 2>&1)").out.strip()
    assert node.finish("1.1")["run_id"] == run_id


@boots("v2")
@pytest.mark.parametrize("env", [{}, OLD_KERNEL], ids=["new", "old"])
def test_a_helper_keeps_no_file_or_directory_of_its_caller(node, env):
    node.call("bash", "-c", "pinfold start --job 1.1 4>held 200>held", env=env)
    monitor = node.progress("1.1")["monitor"][0]
    assert str(node.scratch) not in node.call("ls", "-l", f"/proc/{monitor}/fd", status=None).out
    assert os.readlink(f"/proc/{monitor}/cwd") == "/"
    node.finish("1.1")


@boots("v2", "cpuset")
def test_the_time_limit_of_a_started_job_needs_no_shepherd(node):
    node.configure(term_grace="100ms")
    node.start("1.1", "--time 6s")
    node.pinfold("join --job 1.1 --", *stray(node, "daemon"))
    wait_until(lambda: not strays_live(node), "the time limit")
    assert node.finish("1.1")["exit"]["reason"] == "timeout"


@pytest.mark.parametrize("env", [{}, OLD_KERNEL], ids=["new", "old"])
def test_adoption_takes_every_thread(node, env):
    outsider = int(node.call(*stray(node, "threads")).out)
    node.start("1.1", "--cpus 1")
    node.pinfold("adopt --job 1.1", outsider, env=env)
    threads = os.listdir(f"/proc/{outsider}/task")
    assert len(threads) == 3
    for thread in threads:
        assert cgroup_of(f"{outsider}/task/{thread}").startswith("/pinfold/1.1/")
        assert cpus_of(int(thread)) == {1}
    node.finish("1.1")
    assert not strays_live(node)


@boots("v2")
def test_adopting_what_is_not_there_is_refused(node):
    node.start("1.1")
    assert "4194303" in node.refuses("adopt --job 1.1 4194303")
    node.refuses("adopt --job 1.1 0")
    assert node.finish("1.1")["rogues"]["count"] == 0


@boots(*MEMORY)
def test_a_suspended_job_stands_still_until_resumed(node):
    job = node.hold("run --job 1")
    node.pinfold("suspend --job 1.1")
    assert is_frozen(node, "1.1")
    job.stdin.close()
    assert node.ps()["1.1"]["state"] == "suspended"
    assert alive(job.task)
    node.pinfold("resume --job 1.1")
    job.ends()


@boots(*MEMORY)
@pytest.mark.parametrize("command", ["kill", "finish"])
def test_a_suspended_job_can_be_ended(node, command):
    job = node.hold("run --job 1")
    node.pinfold("suspend --job 1.1")
    node.pinfold(f"{command} --job 1.1")
    job.ends(128 + signal.SIGKILL)
    assert len(node.reports()) == 1


@boots("cpuset")
def test_suspend_is_refused_without_a_freezer(node):
    node.start("1.1")
    assert "freezer" in node.refuses("suspend --job 1.1")
    assert node.ps()["1.1"]["state"] == "running"
    node.finish("1.1")


@boots("v2", "v1", "cpuset")
def test_kill_signals_every_process_of_one_job(node):
    bystander = node.hold("run --job 2")
    node.start("1.1")
    tasks = [node.hold("join --job 1.1") for _ in range(2)]
    node.pinfold("kill --job 1.1 --signal USR1")
    for task in tasks:
        task.ends(128 + signal.SIGUSR1)
    assert set(node.ps()) == {"1.1", "2.1"}
    node.finish("1.1")
    bystander.release()


@boots("v2")
def test_a_kill_spoils_another_tasks_success_whoever_is_first_to_tell(node):
    node.start("1.1")
    node.pinfold("join --job 1.1 -- true")
    task = node.hold("join --job 1.1")
    wait_until(lambda: kernel.waits_in(task.pid, "sigtimedwait"), "it to give up the job's lock")
    task.send_signal(signal.SIGSTOP)
    node.pinfold("kill --job 1.1")
    assert node.finish("1.1")["exit"] == {"code": None, "signal": 9, "reason": "signaled"}
    task.send_signal(signal.SIGCONT)
    task.ends(128 + signal.SIGKILL)


@boots("v2")
def test_a_kill_between_start_and_join_is_not_lost(node):
    job = node.spawn("run --job 1 -- sleep 999", env=fault("stop", "open", "/dev/tty"))
    assert halts(job)
    node.pinfold("kill --job 1")
    job.send_signal(signal.SIGCONT)
    job.ends(128 + signal.SIGKILL)


@boots("v2", "v1")
def test_an_interrupted_kill_leaves_no_job_frozen(node):
    job = node.hold("run --job 1")
    kill = node.spawn("kill --job 1 --signal CONT", env=fault("stop", "open", "*/cgroup.procs", 1))
    assert halts(kill) and node.ps()["1.1"]["state"] == "suspended"
    kill.terminate()
    kill.send_signal(signal.SIGCONT)
    kill.ends(-signal.SIGTERM)
    assert node.ps()["1.1"]["state"] == "running"
    job.release()


@boots("v2", "v1")
def test_a_job_cannot_freeze_itself_by_a_command(node):
    script = "for word in suspend kill finish; do pinfold $word --job $PINFOLD_JOB; echo $?; done"
    done = node.run("", "sh", "-c", script)
    assert done.out.split() == ["125"] * 3 and done.err.count("is inside job") == 3


@boots("v2", "v1")
def test_ps_lists_live_jobs(node, user):
    assert node.ps() == {}
    run_id = node.start("3.4", f"--cpus 1 --mem 64M --user {user}")
    task = node.hold("join --job 3.4")
    assert os.stat(f"/proc/{task.task}").st_uid == 4100
    job = node.ps()["3.4"]
    assert (job["run_id"], job["user"], job["state"], job["degraded"], job["processes"]) == (
        run_id, user, "running", False, 1)
    assert (job["grant"]["cpus"], job["grant"]["memory_bytes"]) == ("1", 64 * MIB)
    [line] = node.pinfold("ps").out.splitlines()[1:]
    assert {"3.4", user, "running"} <= set(line.split())
    task.release()
    node.finish("3.4")


@boots(*MEMORY)
def test_a_failed_write_names_the_file_the_value_and_the_cause(node):
    limit = "memory.max" if node.layout == "v2" else "memory.limit_in_bytes"
    done = node.pinfold("run --job 1 --cores 1 --mem 64M -- touch ran", status=125,
                        env=fault("ENOSPC", "write", f"*/1.1/{limit}"))
    message = done.err.splitlines()[-1]
    assert all(part in message for part in (f"1.1/{limit}", str(64 * MIB), "No space left"))
    assert node.leftovers() == [] and not (node.scratch / "ran").exists()


@boots("v2", "v1")
def test_a_start_that_fails_at_any_step_leaves_nothing(node):
    node.run("", "true")  # fills the caches, which would shift the steps
    for nth in range(1, 200):
        start = node.pinfold("start --job 1.1 --cores 1 --mem 64M --pids 9", status=None,
                             env=fault("EIO", nth=nth), stdout=subprocess.DEVNULL)
        if start.returncode == 0:
            node.finish("1.1")
        else:
            assert start.returncode == 125 and "Input/output error" in start.err, start.err
            assert node.leftovers() == [], start.err
        if not struck(start):
            break
    assert 5 < nth < 199
    node.run("--cores 4", "true")
