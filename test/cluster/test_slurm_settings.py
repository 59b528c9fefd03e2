"""Slurm's less usual settings. conftest.py says what each mode turns on, in which release."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import MIB, alive, boots, cpus_of, id_set, kernel, long_on
from harness.gpus import CARD_A, CARD_B, Gpus
from harness.slurm import PLUGSTACK, only, release, wait_until
from harness.strays import strays_live

pytestmark = boots("slurm")


def host_pid(*command):
    """Of the one process that runs this command, in whatever PID namespace."""
    line = "\0".join(command) + "\0"
    [pid] = wait_until(lambda: [pid for pid in kernel.pids()
                                if kernel.proc_file(pid, "cmdline") == line], command)
    return pid


@only("cloud", "tmpfs", "namespaces")
@long_on("cloud")
def test_a_gpu_job_with_a_step_is_limited_cleaned_up_and_reported(slurm, node):
    Gpus(node, CARD_A, CARD_B)
    assert set(re.findall(r"^\w+", slurm.diagnosis(), re.M)) == {"ok"}, slurm.diagnosis()
    job = slurm.submit("--mem 200M --gres gpu:1 --job-name fold", """
        srun sh -c 'setsid sleep 901 </dev/null >/dev/null 2>&1 & exec hold 1'
        setsid sleep 902 </dev/null & sleep 1; exit 3""", hold=True)
    task, daemon = host_pid("hold", "1"), host_pid("sleep", "901")
    assert job.memory_limit(task) == 200 * MIB
    assert (job.pid() != task) == (slurm.mode == "namespaces")
    cpus = cpus_of(task)

    report = job.release()
    assert report["exit"] == {"code": 3, "signal": None, "reason": "exited"}
    assert (report["grant"]["devices"], report["unenforced"]) == (["GPU-b"], [])
    assert id_set(report["grant"]["cpus"]) == cpus
    assert report["labels"] == {"name": "fold", "partition": "main"}
    first, _ = report["rogues"]["processes"]
    assert (first["pid"], report["rogues"]["count"]) == (daemon, 2) and not alive(daemon)
    assert f"killed 1 leftover process: {daemon} (sleep 901)" in job.err
    assert job.summary()["run_id"] == report["run_id"]


@only("tmpfs", "namespaces")
@long_on("tmpfs")
def test_a_job_in_a_container_does_not_outlive_its_killed_slurmstepd(slurm):
    job = slurm.submit("", "exec hold 1", hold=True)
    task = host_pid("hold", "1")
    os.kill(int(kernel.stat_of(task)[1]), signal.SIGKILL)
    slurm.as_user(f"scancel {job.id}").ends()
    assert job.report()["exit"]["reason"] == "lost" and not alive(task)


@only("tmpfs")
@long_on("tmpfs")
def test_a_broken_host_drains_whoever_runs_the_prolog(slurm, node):
    job = slurm.submit("--gres gpu:1", "echo ran")
    wait_until(lambda: "DRAIN" in slurm.host()["State"], "the node to drain")
    assert "/dev/gpu0 is not a working device" in slurm.host()["Reason"]
    slurm.as_user(f"scancel {job.id}").ends()
    slurm.await_idle()
    assert "ran" not in job.out and node.reports() == []
    slurm.scontrol("update nodename=node1 state=resume")


@only("cloud")
def test_a_task_epilog_runs_inside_the_job(slurm, node):
    epilog = node.scratch / "epilog"
    epilog.write_text("#!/bin/sh\nexec stray daemon lock </dev/null >left\n")
    epilog.chmod(0o755)
    slurm.as_user(f"srun --task-epilog {epilog} true").ends()
    [report] = wait_until(node.reports, "the report")
    [rogue] = report["rogues"]["processes"]
    assert rogue["pid"] == int((node.scratch / "left").read_text()) and not strays_live(node)


@only("cloud")
def test_with_one_thread_for_each_core_a_job_has_the_cpus_that_slurm_means(slurm):
    report = slurm.submit("-c 4", "true").report()
    assert report["grant"]["cpus"] == ("0,2,4,6" if release() >= "23.11" else "0-3")


@only("cloud")
def test_the_doctor_reads_the_files_that_slurmd_has_fetched(slurm):
    assert "ok: /run/slurm/conf/plugstack.conf loads" in slurm.diagnosis()


@only("cloud")
def test_the_doctor_finds_a_slurmd_that_started_before_it_fetched_the_plugin(slurm):
    def restart_with(line):
        PLUGSTACK.write_text(line)
        slurm.reconfigure()
        wait_until(lambda: fetched.exists() and fetched.read_text() == line, "slurmd to fetch it")
        slurm.restart_slurmd()

    fetched, line = Path("/run/slurm/conf/plugstack.conf"), PLUGSTACK.read_text()
    restart_with("# nothing\n")
    try:
        wait_until(lambda: "does not load" in slurm.diagnosis(), "the line to go")
        fetched.write_text(line)
        assert "failure: slurmd started before it fetched" in slurm.diagnosis()
    finally:
        restart_with(line)
    wait_until(lambda: "failure" not in slurm.diagnosis(), "slurmd to load the plugin")


@pytest.fixture
def slurmd_calls(node):
    """Returns the library path of each slurmd that has been started since."""
    slurmd, log = Path("/usr/sbin/slurmd").resolve(), node.dir / "calls"
    real = shutil.copy(slurmd, node.dir / "slurmd")  # Slurm acts by its program's name
    slurmd.unlink()
    slurmd.write_text(f'#!/bin/sh\necho "$LD_LIBRARY_PATH" >>{log}\nexec {real} "$@"\n')
    slurmd.chmod(0o755)
    yield lambda: log.read_text().splitlines()
    slurmd.unlink()
    shutil.copy(real, slurmd)


@only("cloud")
def test_slurmd_is_asked_for_its_gpus_once_and_keeps_its_socket(slurm, node, slurmd_calls):
    def sockets():
        return [(path.stat().st_ino, path.stat().st_ctime_ns)
                for path in Path("/run/slurm").glob("sack.socket")]

    Gpus(node, CARD_A, CARD_B)
    before = sockets()
    assert len(before) == (release() >= "23.11")
    slurm.submit("--gres gpu:1", "true").ended()
    calls = slurmd_calls()
    assert set(calls) == {"/opt/vendor/lib"} and sockets() == before
    assert slurm.submit("--gres gpu:1", "true").report()["grant"]["devices"] == ["GPU-b"]
    assert slurmd_calls() == calls
    # As slurmd does when it fetches a changed file.
    Path("/run/slurm/conf/gres.conf").touch()
    slurm.submit("--gres gpu:1", "true").report()
    assert slurmd_calls() == 2 * calls
