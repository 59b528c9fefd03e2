"""Jobs under a real Slurm, with its own cgroups ("native") and without ("bare").

The machine has two NUMA nodes of two cores of two threads.
"""

import contextlib
import fcntl
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import MIB, alive, boots, cgroup_of, cpus_of, id_set, kernel, long_on
from harness.gpus import CARD_A, CARD_B, GIB, Gpus
from harness.slurm import PLUGIN, PLUGSTACK, also_on_v1, only, ours_in, requests, wait_until
from harness.strays import strays_live

pytestmark = boots("slurm")


@also_on_v1
def test_a_batch_job_is_limited_cleaned_up_and_reported_to_the_master(slurm, node):
    slurm.scontrol("update nodename=node1", 'extra={"rack": 7}')
    job = slurm.submit("--mem 200M --account physics --job-name fold",
                       "stray daemon lock </dev/null; burn 500; hold 50; exit 3", hold=True)
    daemon, task = map(int, job.lines(2))
    slurm.scontrol(f"update job={job.id}", "admincomment=approved by us")

    granted = id_set(slurm.scontrol(f"-d show job {job.id}").split("CPU_IDs=")[1].split()[0])
    assert cpus_of(task) == cpus_of(daemon) == granted and len(granted) == 2
    assert job.memory_limit(task) == 200 * MIB
    home = "/step_batch" if slurm.native else f"{node.root}/{job.id}.1/"
    assert home in cgroup_of(task)
    wait_until(lambda: sorted(slurm.free("cpu")) == [2, 4], "the booking in Extra")
    wait_until(lambda: node.ps()[f"{job.id}.1"], "the job")

    report = job.release()
    assert not strays_live(node)
    assert report["exit"] == {"code": 3, "signal": None, "reason": "exited"}
    assert (report["user"], report["labels"]) == (
        "ada", {"account": "physics", "name": "fold", "partition": "main"})
    assert id_set(report["grant"]["cpus"]) == granted
    assert (report["grant"]["memory_bytes"], report["unenforced"]) == (200 * MIB, [])
    assert [rogue["pid"] for rogue in report["rogues"]["processes"]] == [daemon]
    assert f"killed 1 leftover process: {daemon} (stray daemon lock)" in job.err

    shown = job.ended()
    assert (shown["JobState"], shown["ExitCode"]) == ("FAILED", "3:0")
    assert shown["AdminComment"].startswith("approved by us pinfold={")
    summary = ours_in(shown["AdminComment"])
    assert summary["run_id"] == report["run_id"]
    assert summary["rogues"] == [{"pid": daemon, "program": "stray"}]
    assert summary["cpu_seconds"] >= 0.5 and summary["peak_bytes"] >= 50 * MIB
    wait_until(lambda: slurm.free("cpu") == [4, 4], "the release in Extra")
    assert json.loads(slurm.host()["Extra"])["rack"] == 7


@long_on("bare")
def test_a_lone_srun_returns_though_its_tasks_leave_daemons(slurm, node):
    srun = slurm.as_user("srun -n 2 stray daemon lock")
    wait_until(lambda: srun.poll() is not None, "srun")
    daemons = {int(line) for line in srun.ends().out.split()}
    assert len(daemons) == 2 and not strays_live(node)
    assert "killed 2 leftover processes" in srun.err
    [report] = wait_until(node.reports, "the report")
    assert {rogue["pid"] for rogue in report["rogues"]["processes"]} == daemons
    assert report["command"].endswith("stray daemon lock")
    assert slurm.job(report["job"]).summary()["rogue_count"] == 2


@only("bare")
def test_steps_keep_to_their_cores_and_the_script_speaks_for_the_job(slurm, node):
    epilog = node.scratch / "epilog"
    # Slurm gives it five seconds.
    epilog.write_text("#!/bin/sh\nread -r score </proc/self/oom_score_adj; echo $score >score\n"
                      "exec stray daemon lock </dev/null >left\n")
    epilog.chmod(0o755)
    job = slurm.submit("-n 2 -c 2", f"""
        cpus='grep Cpus_allowed_list /proc/self/status'
        srun -n 1 -c 2 --exact --task-epilog {epilog} sh -c "$cpus; exit 9"
        srun -n 2 -c 1 --cpu-bind threads sh -c "$cpus"'
            [ $SLURM_PROCID = 0 ] || stray hopper lock >&2'
        flock -n lock $cpus""")
    report = job.report()
    step, first, second, script = (id_set(line.split()[1]) for line in job.lines(4))
    assert len(step) == 2 and step < script == id_set(report["grant"]["cpus"])
    assert len(first) == len(second) == 1 and first != second
    assert report["exit"]["code"] == 0 and job.ended()["JobState"] == "COMPLETED"
    # The user's task epilog is part of the job, too.
    assert report["rogues"]["count"] >= 2
    assert report["rogues"]["processes"][0]["pid"] == int((node.scratch / "left").read_text())
    assert (node.scratch / "score").read_text() == "0\n"


@also_on_v1
@long_on("slurm bare", "slurm-v1 native")
def test_a_job_that_outgrows_its_memory_is_killed(slurm):
    job = slurm.submit("--mem 60M", "exec hold 200")
    report = job.report()
    assert (report["exit"]["reason"], report["memory"]["oom_kills"]) == ("oom", 1)
    assert job.ended()["JobState"] == ("OUT_OF_MEMORY" if slurm.native else "FAILED")
    assert (job.summary()["reason"], job.summary()["oom_kills"]) == ("oom", 1)
    assert slurm.native or "at the job's memory limit" in job.err


@also_on_v1
@long_on("slurm bare", "slurm-v1 native")
def test_a_gpu_job_in_a_pid_namespace_shows_its_use_and_both_pids(slurm, node):
    gpus = Gpus(node, CARD_A, CARD_B)
    opens = """for file in /dev/gpu0 /dev/gpu1; do case $( (: <$file) 2>&1) in
               *permitted) printf 'EPERM ';; *) printf 'open ';; esac; done; echo"""
    job = slurm.submit("--gres gpu:1", f"""unshare --user --pid --fork sh -c '
        read -r pid _ </proc/self/stat; echo $pid; echo $CUDA_VISIBLE_DEVICES; read -r _; exit 0'
        {opens}""", hold=True)
    forger = slurm.submit("", opens, env={"SLURM_JOB_GPUS": "1", "CUDA_VISIBLE_DEVICES": "1"})
    pid = job.pid()
    # Slurm's GPU 0 has minor 0, which NVML lists second.
    assert job.lines(2)[1] == ("0" if slurm.native else "GPU-b")
    gpus.play(CARD_A, CARD_B, f"compute {pid} {2 * GIB}", f"sample {pid} 60")
    wait_until(lambda: node.ps()[f"{job.id}.1"]["devices"][0]["busy_seconds"], "a sample")
    wait_until(lambda: sum(slurm.free("gpu")) == 1, "the GPU's booking in Extra")

    assert job.release()["grant"]["devices"] == ["GPU-b"]
    assert job.lines(3)[2].split() == ["open", "EPERM"]
    [device] = job.summary()["devices"]
    assert (device["id"], device["peak_memory_bytes"]) == ("GPU-b", 2 * GIB)
    assert device["ns_pid_chains"] == [[pid, 1]]
    assert 0 < device["mean_utilization_percent"] <= 60
    assert forger.report()["grant"]["devices"] == []
    assert forger.out.split() == ["EPERM", "EPERM"]


@long_on("native")
def test_a_suspended_jobs_cores_go_to_another_job(slurm):
    # Not --exclusive: that takes the GPUs too, which a suspended job keeps.
    first = slurm.submit("-c 8 --mem 100M", "exec hold", hold=True)
    task = first.pid()
    slurm.scontrol(f"suspend {first.id}")
    second = slurm.submit("-c 8 --mem 100M", "true").report()
    assert second["exit"]["code"] == 0 and alive(task)
    slurm.scontrol(f"resume {first.id}")
    report = first.release()
    assert report["exit"]["code"] == 0
    assert report["grant"]["cpus"] == second["grant"]["cpus"] == "0-7"


@pytest.fixture
def amd_cards():
    """Makes /dev/gpu0 and /dev/gpu1 AMD's cards, as far as sysfs tells."""
    folders = "/sys/class", "/sys/bus/pci/devices"
    for folder in folders:
        subprocess.run(["mount", "-t", "tmpfs", "cards", folder], check=True)
    for number in 0, 1:
        card, render = Path(f"/sys/bus/pci/devices/0000:4{number}:00.0"), f"renderD{128 + number}"
        (card / "drm" / render).mkdir(parents=True)
        (card / "drm" / render / "dev").write_text(f"195:{number}\n")
        (card / "amdgpu").mkdir()
        (card / "driver").symlink_to("amdgpu")
        Path("/sys/class/drm", render).mkdir(parents=True)
        Path("/sys/class/drm", render, "device").symlink_to(card)
    yield
    subprocess.run(["umount", "--lazy", *folders], check=True)


@only("bare")
def test_every_variable_that_amds_runtimes_obey_counts_from_the_fence(slurm, amd_cards):
    show = "echo $ROCR_VISIBLE_DEVICES $CUDA_VISIBLE_DEVICES $GPU_DEVICE_ORDINAL"
    first = slurm.submit("--gres gpu:1", "exec hold", hold=True)
    first.pid()
    second = slurm.submit("--gres gpu:1", show)
    assert second.report()["grant"]["devices"] == ["PCI-0000:41:00.0"]
    assert second.out == "0 0 0\n"
    first.release()
    # HIP counts only the cards that ROCr lets through. Slurm 22.05 does not bind a lone task.
    both = slurm.submit("-n 2 --gres gpu:2", f"{show}; srun --gpu-bind map_gpu:1 sh -c '{show}'")
    both.report()
    assert both.out == "0,1 0,1 0,1\n1 0 0\n1 0 0\n"


@only("native")
def test_each_array_task_has_its_own_report_and_comment(slurm, node):
    array = slurm.submit("--array 4-5", "exit $SLURM_ARRAY_TASK_ID")
    wait_until(lambda: len(node.reports()) == 2, "both reports")
    summary = node.pinfold(f"report --job {array.id}").out
    assert summary.startswith(f"Array {array.id}, 2 tasks: 2 failed\n")
    assert re.findall(rf"{array.id}_(\d) +exit (\d)", summary) == [("4", "4"), ("5", "5")]
    assert "exited with status 4" in node.pinfold(f"report --job {array.id}_4").out
    for report in node.reports():
        assert report["labels"]["array_task"] == f"{array.id}_{report['exit']['code']}"
        assert slurm.job(report["job"]).summary()["run_id"] == report["run_id"]


@only("bare")
def test_each_run_of_a_requeued_and_then_cancelled_job_has_a_report(slurm, node):
    job = slurm.submit("--open-mode append", "exec stray stopped lock", hold=True)
    job.lines(1)
    slurm.scontrol(f"requeue {job.id}")
    wait_until(job.reports, "the first report")
    wait_until(lambda: job.show()["JobState"] == "PENDING", "the requeue")
    assert not strays_live(node)
    # Slurm refuses a credential from the second in which it revoked the last.
    slurm.scontrol(f"update job={job.id} starttime=now+3")
    job.lines(2)
    slurm.as_user(f"scancel {job.id}").ends()
    assert job.ended()["JobState"] == "CANCELLED" and not strays_live(node)
    assert [report["outcome"] for report in job.reports()] == ["cancelled", "cancelled"]
    first, second = job.reports()
    assert first["run_id"] != second["run_id"]
    for report in first, second:
        assert report["exit"] == {"code": None, "signal": 15, "reason": "signaled"}


@only("bare")
def test_a_job_at_its_time_limit_is_reported_so(slurm):
    job = slurm.submit("--time 10", "exec hold", hold=True)
    job.pid()
    slurm.scontrol(f"update job={job.id} endtime=now+8")
    assert job.report()["exit"]["reason"] == job.report()["outcome"] == "timeout"
    assert job.ended()["JobState"] == "TIMEOUT"


@only("bare")
def test_so_is_one_whose_helper_is_killed_as_it_ends(slurm, node):
    job = slurm.submit("--time 10", "exec hold", hold=True)
    job.pid()

    def kill_helpers_until_the_epilog():
        lines = {pid: kernel.proc_file(pid, "cmdline") for pid in kernel.pids()}
        for pid in (pid for pid in lines if lines[pid].startswith("pinfold-slurm\0dismiss")):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return any(line.startswith("pinfold-slurm\0epilog") for line in lines.values())

    # The job's lock keeps each helper from noting the end of the script.
    with open(node.state_dir / f"jobs/{job.id}.1") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        slurm.scontrol(f"update job={job.id} endtime=now+3")
        wait_until(kill_helpers_until_the_epilog, "the epilog")
    assert job.report()["exit"]["reason"] == "timeout"


@only("native")
def test_an_array_costs_slurmctld_two_requests_for_each_task(slurm, node):
    def updates():
        return [pid for pid in kernel.pids()
                if kernel.proc_file(pid, "cmdline").startswith("pinfold-slurm\0update-extra")]

    slurm.submit("", "true").ended()
    wait_until(lambda: not updates(), "the node's first update of Extra")
    PLUGSTACK.write_text(f"{PLUGIN} extra-interval=1h\n")
    before = requests()
    slurm.submit("--array 1-6", "true")
    wait_until(lambda: len(node.reports()) == 7, "all reports")
    slurm.await_idle()
    assert requests() - before == {"JOB_INFO_SINGLE": 6, "UPDATE_JOB": 6}
    assert len(updates()) == 1
    slurm.restart_slurmd()
    wait_until(lambda: not updates(), "the update to leave its work to the new slurmd")
