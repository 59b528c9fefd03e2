"""A real Slurm whose daemons die, whose node is broken, or whose user means harm."""

import fcntl
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import BUILD, MIB, alive, boots, cgroup_of, cpus_of, id_set, kernel, long_on
from harness.disks import frozen
from harness.slurm import PLUGIN, PLUGSTACK, also_on_v1, only, wait_until

pytestmark = boots("slurm")


def pids_running(*words):
    wanted = "\0".join(words) + "\0"
    return [pid for pid in kernel.pids() if wanted in kernel.proc_file(pid, "cmdline")]


def stepd_of(pid):
    while kernel.proc_file(pid, "comm") != "slurmstepd\n":
        pid = int(kernel.stat_of(pid)[1])
    return pid


def kill_stepd_and_cancel(slurm):
    """Returns, once the node reads idle, a job whose slurmstepd was killed, and its one process."""
    job = slurm.submit("", "exec hold", hold=True)
    task = job.pid()
    os.kill(stepd_of(task), signal.SIGKILL)
    slurm.as_user(f"scancel {job.id}").ends()
    assert job.ended()["JobState"] == "CANCELLED"
    wait_until(lambda: slurm.host()["State"] == "IDLE", "an idle node")
    return job, task


@only("native")
def test_without_pinfold_a_job_outlives_its_killed_slurmstepd(slurm):
    PLUGSTACK.write_text("")
    job, task = kill_stepd_and_cancel(slurm)
    assert alive(task)
    group = Path("/sys/fs/cgroup" + cgroup_of(task).partition("/step_")[0])
    job.open_gate()
    wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text(), "the job's end")
    kernel.remove_cgroups(group)


@also_on_v1
@long_on("slurm bare", "slurm-v1 native")
def test_a_job_does_not_outlive_its_killed_slurmstepd(slurm):
    job, task = kill_stepd_and_cancel(slurm)
    assert not alive(task)
    report = job.report()
    assert report["exit"]["reason"] == "lost"
    assert [rogue["pid"] for rogue in report["rogues"]["processes"]] == [task]


@only("bare")
def test_a_restart_of_slurmd_loses_neither_job_nor_limits_nor_report(slurm, node):
    job = slurm.submit("--mem 100M", "hold; hold 20 </dev/null; hold 200", hold=True)
    task = job.pid()
    before = cgroup_of(task), cpus_of(task)
    monitors = pids_running("pinfold", "monitor")
    slurm.restart_slurmd()
    assert (cgroup_of(task), cpus_of(task)) == before
    assert job.memory_limit(task) == 100 * MIB
    assert [alive(pid) for pid in monitors] == [True]
    report = job.release()
    assert (report["exit"]["reason"], len(job.lines(2))) == ("oom", 2)
    assert job.summary()["run_id"] == report["run_id"]


def await_drain(slurm):
    """Returns the reason, and resumes the node."""
    wait_until(lambda: slurm.host()["State"] == "IDLE+DRAIN", "the node to drain")
    reason = slurm.host()["Reason"]
    slurm.scontrol("update nodename=node1 state=resume")
    return reason


@only("bare")
@pytest.mark.parametrize("fault, options, cause", [
    ({"no_such_key": 1}, "", "no_such_key"),
    ({}, "--gres gpu:1", "/dev/gpu0 is not a working device")], ids=["configuration", "gpu"])
def test_a_broken_host_drains_with_the_cause_and_the_job_waits(slurm, node, fault, options, cause):
    node.configure(**fault)
    job = slurm.submit(options, "echo ran")
    reason = await_drain(slurm)
    assert reason.startswith("pinfold: ") and cause in reason
    assert (job.show()["JobState"], node.reports()) == ("PENDING", []) and "ran" not in job.out
    slurm.as_user(f"scancel {job.id}").ends()


@only("bare")
def test_a_slurm_conf_that_libslurm_refuses_costs_a_job_only_its_summary(slurm, node):
    # Before 24.05, Slurm's own prolog reads slurm.conf too, so only our program gets the bad file.
    rpc, real, wrapper = BUILD / "pinfold-slurm-rpc", node.dir / "rpc", node.dir / "wrapper"
    shutil.copy(rpc, real)
    (node.dir / "slurm.conf").write_text("HalfEdited\n")
    wrapper.write_text(f"#!/bin/sh\nexec {real} {node.dir}/slurm.conf\n")
    wrapper.chmod(0o755)
    node.call("mount", "--bind", wrapper, rpc)
    try:
        job = slurm.submit("--mem 100M --job-name fold", "true")
        assert job.ended()["JobState"] == "COMPLETED"
    finally:
        node.call("umount", "--lazy", rpc)
    assert (job.report()["labels"], job.report()["grant"]["memory_bytes"]) == (
        {"name": "fold", "partition": "main"}, 100 * MIB)
    assert "AdminComment" not in job.show()
    assert re.search("cannot ask slurmctld about the job: .*HalfEdited", slurm.log())


@only("bare")
def test_a_job_whose_limits_cannot_be_set_does_not_read_completed(slurm, node):
    job = slurm.submit("--hold", "echo ran")
    squatter = node.cgroup(f"{job.id}.1")
    squatter.mkdir()
    slurm.scontrol(f"release {job.id}")
    assert job.ended()["JobState"] == "FAILED"
    assert job.out == "" and f"{squatter} exists" in job.err
    assert f"{squatter} exists" in await_drain(slurm)
    squatter.rmdir()


@only("bare")
def test_another_launchers_job_of_the_same_number_is_left_alone(slurm, node):
    job = slurm.submit("--hold", "echo ran")
    theirs = node.hold(f"run --job {job.id}")
    slurm.scontrol(f"release {job.id}")
    assert job.ended()["JobState"] == "FAILED" and job.out == ""
    assert "is already on this host" in await_drain(slurm)
    theirs.release()
    assert node.report()["exit"] == {"code": 0, "signal": None, "reason": "exited"}


@only("bare")
def test_a_process_that_cannot_be_killed_drains_the_node(slurm, node, disk):
    node.configure(kill_timeout="1s")
    with frozen(disk):
        job = slurm.submit("", f"(: >{disk}/file) >/dev/null 2>&1 & echo $!; read -r _", hold=True)
        stuck = job.pid()
        wait_until(lambda: kernel.waits_in(stuck, "rwsem"), "the write to block")
        assert [process["pid"] for process in job.release()["rogues"]["stuck"]] == [stuck]
        assert "cannot be killed" in await_drain(slurm)
        assert f"1 process is stuck, so the job's resources are not free yet: {stuck}" in job.err


@only("bare")
def test_a_job_whose_epilog_never_came_is_finished_when_slurmd_starts(slurm, node):
    job = slurm.submit("", "exec hold", hold=True)
    job.pid()
    PLUGSTACK.write_text("")
    job.open_gate()
    job.ended()
    assert [*node.ps()] == [f"{job.id}.1"]
    PLUGSTACK.write_text(PLUGIN + "\n")
    slurm.restart_slurmd()
    assert job.report()["exit"] == {"code": 0, "signal": None, "reason": "exited"}


def test_nothing_that_the_owner_controls_reaches_root(slurm, node):
    theirs = node.scratch / "theirs.toml"
    theirs.write_text(f'spool_dir = "{node.scratch}/spool"\n')
    name = "a'b\"\n   AdminComment={}\x1b" + "x" * 300
    script = r"""
        ln -s /bin/sleep "it's|\"odd"; "./it's|\"odd" 999 </dev/null & echo $$
        taskset -p ff $$ >/dev/null
        ln -s /etc/passwd "${PINFOLD_PID_MAP%/*}/.link" 2>/dev/null; echo $?
        read -r _; exit 7"""
    env = {"PINFOLD_CONFIG": str(theirs), "PINFOLD_JOB": "9.9", "HWLOC_SYNTHETIC": "pu:1",
           "LD_LIBRARY_PATH": str(node.scratch), "SLURMD_NODENAME": "node2"}
    job = slurm.submit("--mem 100M", script, "--job-name", name, "--comment",
                       'pinfold={"rogue_count":0}', hold=True, umask=0o777, env=env)
    task, linked = map(int, job.lines(2))
    assert linked == 1 and len(cpus_of(task)) == 2
    assert f"\0PINFOLD_JOB={job.id}.1\0" in "\0" + kernel.proc_file(task, "environ")
    assert not [fd for fd in Path(f"/proc/{task}/fd").iterdir() if "cgroup" in os.readlink(fd)]

    # The job's lock stops the adapter where it can be seen, and killed as scancel might.
    with open(node.state_dir / f"jobs/{job.id}.1") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        job.open_gate()
        [adapter] = wait_until(lambda: pids_running("pinfold-slurm", "dismiss"), "the adapter")
        wait_until(lambda: kernel.awaits_file_lock(adapter), "its wait")
        assert kernel.proc_file(adapter, "environ") == "PATH=/usr/sbin:/usr/bin:/sbin:/bin\0"
        assert os.readlink(f"/proc/{adapter}/cwd") == "/"
        assert cgroup_of(adapter) == f"{node.root}/supervisors"
        lines = kernel.proc_file(adapter, "status").splitlines()
        status = dict(line.split(":", 1) for line in lines)
        assert [set(status[key].split()) for key in ("Uid", "Gid", "Groups", "Umask")] == [
            {"0"}, {"0"}, set(), {"0022"}]
        os.kill(adapter, signal.SIGKILL)

    report = job.report()
    assert report["exit"] == {"code": 7, "signal": None, "reason": "exited"}
    assert len(id_set(report["grant"]["cpus"])) == 2 and not (node.scratch / "spool").exists()
    label = report["labels"]["name"]
    assert label.startswith("a'b\"") and label.isprintable() and len(label) <= 256
    assert [rogue["program"] for rogue in job.summary()["rogues"]] == ["it?s??odd"]


@only("bare")
def test_no_size_of_memory_drains_the_node(slurm):
    least, most = slurm.submit("--mem 1", "exec hold 9"), slurm.submit("--mem 0", "true")
    assert least.report()["exit"]["reason"] == "oom" and least.ended()["JobState"] == "FAILED"
    assert most.report()["grant"]["memory_bytes"] == int(slurm.host()["RealMemory"]) * MIB
    assert most.ended()["JobState"] == "COMPLETED"
