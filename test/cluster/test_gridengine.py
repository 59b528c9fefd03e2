"""Real qsub on a real Grid Engine, read from the qmaster's side.

A job costs about a second here, and waiting for the scheduler several, so a test submits all its
jobs before it looks at any.
"""

import os
import signal

import pytest

from harness import MIB, alive, boots, cpus_of, kernel, long_on
from harness.disks import frozen
from harness.gpus import CARD_A, CARD_B, GIB, Gpus
from harness.gridengine import (CPUS, OCS, OCS_91, V1, V2, WAIT, WIDEN, bound_to, call,
                                cpu_seconds, size, wait_until)

pytestmark = boots(V2, V1)


def test_limits_and_use_reach_qacct(grid, node):
    grid.leave_memory_to_the_kernel()
    node.configure(sample_interval="200ms")
    whole = grid.submit("-A physics -pe smp 3 -l h_rss=70m,h_vmem=1G", """
        exec 3<&0; for i in 1 2 3; do setsid hold 30 <&3 & done
        (setsid sh -c 'burn 1500; echo burnt; exec sleep 999' &); read -r _; exit 3""", hold=True)
    array = grid.submit("-t 3-5:2 -l h_rss=40M", "hold $((SGE_TASK_ID * 25 - 70))")
    survivor = grid.submit("-j y -l h_rss=40M", "hold 60; exit 0")
    tiny = grid.submit("-l h_rss=1M", "hold 60")
    beyond = grid.submit("-l h_vmem=1024G", "true")
    serial = grid.submit("", "exit 4")

    whole.lines(4)
    wait_until(lambda: node.ps()[f"{whole.number}.1"]["held_bytes"] > 90 * MIB, "the memory",
               pause=1)
    kernel.await_wakeups(whole.supervisor())
    record, report = whole.release(), whole.report()
    # OCS loses the exit status of a job with control_slaves, with or without Pinfold.
    assert whole.ending() == (0, 0 if OCS else 3) and report["exit"]["code"] == 3
    assert serial.ending() == (0, 4)
    assert cpu_seconds(record) >= 1.5
    assert cpu_seconds(record) == pytest.approx(sum(report["cpu"].values()), abs=0.01)
    assert 90 * MIB < size(record["ru_maxrss"]) * 1024 < 120 * MIB
    assert report["grant"]["memory_bytes"] == 210_000_000
    assert report["user"] == "ada"
    assert report["labels"] == {"account": "physics", "name": whole.name, "queue": "all.q"}

    assert {r["taskid"]: r["failed"].split()[0] for r in array.records(2)} == {"3": "0", "5": "37"}
    assert {r["task"]: r["exit"]["reason"] for r in array.reports()} == {3: "exited", 5: "oom"}
    assert "pinfold: the kernel killed 1 process" in array.output("e", ".5")
    assert "; ask for more with -l h_rss\n" in array.output("e", ".5")
    assert array.output("e", ".3") == ""
    assert survivor.ending() == (0, 0) and "memory limit of 40" in survivor.output()
    assert tiny.ending()[0] == 37
    assert beyond.ending() == (0, 0) and beyond.report()["grant"]["memory_bytes"] == 1 << 40


@boots(V1)
def test_every_form_of_binding_is_a_cpuset(grid):
    # The second round gets its cores only if execd has freed those of the first.
    rounds = ({"-binding explicit:0,1:1,1": "1,3", "-binding env linear:1:1,0": "2",
               "-pe smp 1 -binding pe explicit:0,0": "0"},
              {"-binding striding:2:2:0,0 -v SGE_BINDING=1": "0,2", "-binding linear:9": ""})
    if OCS_91:
        rounds = ({bound_to(1, 3): "1,3", bound_to(2, instance="env"): "2",
                   f"-pe smp 1 {bound_to(0, instance='pe')}": "0"},
                  {f"{bound_to(0, 2)} -v SGE_BINDING=1": "0,2", "-bamount 0": ""})
    for forms in rounds:
        jobs = {grid.submit(form, f'{CPUS}; echo "$SGE_BINDING"; {WIDEN}'): cpus
                for form, cpus in forms.items()}
        for job, cpus in jobs.items():
            assert job.ending() == (0, 0)
            if cpus:
                assert job.lines(3) == [cpus, cpus.replace(",", " "), cpus]
            assert job.report()["grant"]["class"] == ("dedicated" if cpus else "shared")


@boots(V1)
def test_slots_are_cores_if_the_site_says_so(grid, node):
    node.configure(gridengine={"cores_from_slots": True, "memory_complexes": ["mem"]})
    three = grid.submit(f"-pe smp 3 -l mem=024M {bound_to(0)}", WAIT, hold=True)
    own = cpus_of(int(three.lines()[0]))
    crowded = grid.submit("-pe smp 2", CPUS)
    assert len(own) == 3
    assert kernel.id_set(crowded.lines()[0]) == {0, 1, 2, 3} - own
    assert crowded.report()["unenforced"] == ["cpus"]
    assert crowded.report()["grant"]["memory_bytes"] == 2 * 48 * MIB  # the complex's default
    three.release()
    assert three.report()["grant"]["memory_bytes"] == 3 * 0o24 * MIB


@long_on("gridengine-v1")
def test_qdel_h_rt_suspend_resume_and_requeue(grid, node):
    def state(job):
        return node.ps()[f"{job.number}.1"]["state"]

    script = f"(setsid sleep 999 & echo $!); {WAIT}"
    paused, deleted, moved, orphaned = (grid.submit("-l h_rss=50M", script, hold=True)
                                        for _ in range(4))
    late = grid.submit("-l h_rt=2", "sleep 999")
    daemons = [int(job.lines(2)[0]) for job in (paused, deleted, moved, orphaned)]

    call("qmod -sj", paused.number, deleted.number)
    os.kill(int(kernel.stat_of(int(orphaned.lines(2)[1]))[1]), signal.SIGSTOP)  # its sge_shepherd
    call("qdel", orphaned.number)
    wait_until(lambda: state(paused) == state(deleted) == "suspended", "the freeze", pause=1)
    call("qmod -usj", paused.number)
    call("qdel", deleted.number)
    wait_until(lambda: state(paused) == "running", "the thaw", pause=1)
    paused.release()
    assert paused.ending() == (0, 0)
    assert deleted.ending() == orphaned.ending() == (100, 137)
    assert late.ending() == (100 if OCS else 37, 137)  # execd's own code for h_rt
    for job in deleted, late:
        assert job.report()["exit"] == {"code": None, "signal": 9, "reason": "signaled"}

    # The qmaster orders this kill only in answer to a job report that names the job, and the ends
    # of other jobs bring reports that do not.
    call("qmod -rj", moved.number)
    wait_until(lambda: moved.output().count("\n") == 4, "the second run")
    moved.open_gate()
    assert [record["failed"].split()[0] for record in moved.records(2)] == ["25", "0"]
    first, second = moved.reports()
    assert first["run_id"] != second["run_id"] and second["exit"]["code"] == 0
    assert not any(map(alive, daemons))


@boots(V2)
def test_a_gpu_job_in_a_pid_namespace_shows_at_the_qmaster(grid, node):
    gpus = Gpus(node, CARD_A, CARD_B, gridengine={"usage": {
        "ru_ixrss": "gpu_peak_memory_bytes", "ru_msgsnd": "gpu_count"}})
    opener = "'" + "' '".join(map(str, gpus.opener(gpus.file(195, 1), gpus.file(195, 0)))) + "'"
    look = f'echo "[$CUDA_VISIBLE_DEVICES]" $({opener})'
    forged = ("-v CUDA_VISIBLE_DEVICES=GPU-b,SGE_HGR_gpu=0 "
              "-M '</MR_user><CE_name>gpu</CE_name></element></djob_info>&'")
    job = grid.submit(f"-l g {bound_to(0)} {forged}", f"""{look}
        unshare --user --pid --fork sh -c 'read -r pid _ </proc/self/stat; echo $pid; read -r _'
        exit 0""", hold=True)
    without = grid.submit(forged, look)

    with grid.load_sensor():
        seen, pid = job.lines(2)
        assert seen == "[GPU-a] open EPERM" and without.lines() == ["[] EPERM EPERM"]
        gpus.play(CARD_A, f"compute {pid} {3 * GIB}", f"sample {pid} 50", CARD_B)
        values = grid.published("pinfold_gpu_use", lambda use: "3072M" in use)
    assert values["pinfold_gpu_use"].startswith(f"{job.number}.1=GPU-a,3072M,")
    assert values["pinfold_gpu_use"].endswith(f"%,{pid}/1")
    assert (values["pinfold_free_cores"], values["pinfold_free_gpus"]) == ("0=1;1=2", "0=1;1=0")
    assert float(values["pinfold_numa_cores"]) == 2 and values["pinfold_error"] == "none"
    record = job.release()
    assert (size(record["ru_ixrss"]), record["ru_msgsnd"]) == (3 * GIB, "1")
    assert job.report()["devices"][0]["processes"][0]["ns_pids"] == [int(pid), 1]


@boots(V1)
def test_the_sensor_names_stuck_jobs_and_ends_those_without_a_supervisor(grid, node, disk):
    node.configure(kill_timeout="300ms")
    with grid.load_sensor(), frozen(disk):
        stuck = grid.submit("", f"(: >{disk}/file) & echo $!; read -r _; exit 0", hold=True)
        orphan = grid.submit("-r n", WAIT, hold=True)
        pid = stuck.lines()[0]
        wait_until(lambda: kernel.waits_in(pid, "rwsem"), "the write to block")
        stuck.open_gate()
        orphan.lines()
        os.kill(orphan.supervisor(), signal.SIGKILL)
        values = grid.published("pinfold_stuck_jobs", lambda jobs: jobs == f"{stuck.number}.1")
        assert float(values["pinfold_stuck"]) == 1
        assert {kernel.proc_file(sensor, "oom_score_adj") for sensor in kernel.pids()
                if kernel.proc_file(sensor, "comm") == "pinfold-load-se\n"} == {"-999\n"}
        assert wait_until(orphan.reports, "the sensor's recovery")[0]["exit"]["reason"] == "lost"
        assert not alive(orphan.lines()[0])
    assert stuck.ending() == (0, 0)
    wait_until(lambda: not node.ps(), "the stuck job's release", pause=1)
