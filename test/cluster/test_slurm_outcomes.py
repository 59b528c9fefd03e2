"""Each way that a job can end under Slurm, beside Slurm's verdict, and its advice.

test_slurm.py has time limits and requeues, and test_slurm_pair.py has what takes two nodes.
"""

import os
import re
import subprocess
import time
from pathlib import Path

from harness import MIB, boots, kernel, long_on
from harness.gpus import CARD_A, CARD_B, Gpus, unmeasured
from harness.slurm import only, wait_until
from harness.terminal import Terminal

pytestmark = boots("slurm")


def page(slurm, job):
    job.report()
    return slurm.node.pinfold(f"report --job {job.id}").out


@long_on("native")
def test_each_ending_has_its_outcome(slurm):
    cancelled = slurm.submit("--mem 512", "trap 'exit 0' TERM; echo $$; sleep 999 & wait")
    cancelled.pid()
    slurm.node.call("scancel", cancelled.id)
    jobs = [(cancelled, "cancelled", "CANCELLED"),
            (slurm.submit("", "true"), "ok", "COMPLETED"),
            (slurm.submit("", "exit 3"), "failed", "FAILED"),
            # Without its own cgroups, Slurm does not learn of the kill.
            (slurm.submit("--mem-per-cpu 24", "use fill 100; exit 0"), "oom",
             "OUT_OF_MEMORY" if slurm.native else "COMPLETED")]
    assert [(job.report()["outcome"], job.ended()["JobState"]) for job, _, _ in jobs] == [
        (outcome, state) for _, outcome, state in jobs]
    assert "Advice" not in page(slurm, cancelled)
    assert "ask for --mem-per-cpu=48M" in page(slurm, jobs[3][0])
    assert jobs[3][0].summary()["outcome"] == "oom"


@only("bare")
def test_an_interactive_job_is_told_of_its_oom_kill(slurm, node):
    terminal = Terminal(node, *"srun --pty --mem 32 sh -c".split(), "exec use fill 100", "", "it's",
                        user=slurm.user, group=slurm.user)
    terminal.expect("at the job's memory limit; ask for more with --mem")
    terminal.program.ends(137)
    [report] = wait_until(node.reports, "its report")
    assert report["command"].endswith("""sh -c 'exec use fill 100' '' 'it'"'"'s'""")
    unbuffered = slurm.as_user("srun -u --mem 32 use fill 100").ends(137)
    assert unbuffered.out == "" and "at the job's memory limit" in unbuffered.err
    wait_until(lambda: len(node.reports()) == 2, "the second report")


@long_on("bare")
def test_a_shell_that_outlives_an_oom_kill_shows_the_cause_at_once(slurm, node):
    terminal = Terminal(node, *"srun --pty --mem 64 sh".split(), user=slurm.user, group=slurm.user)
    terminal.type("use fill 200\n")
    terminal.expect("at the job's memory limit; ask for more with --mem")
    terminal.type("exit 0\n")
    terminal.program.ends(None)
    [report] = wait_until(node.reports, "its report")
    assert report["outcome"] == "oom"
    slurm.await_idle()


@only("native")
def test_use_is_the_jobs_own_and_is_set_against_its_request(slurm):
    job = slurm.submit("-c 1 --mem 256 --time 2:00:00", "burn 640; echo $$; read -r _; exit 0",
                       hold=True)
    pid = job.pid()
    with open(f"/proc/{pid}/stat") as stat:
        own = sum(map(int, stat.read().split()[13:17])) / os.sysconf("SC_CLK_TCK")
    before = time.monotonic()
    slurm.scontrol(f"suspend {job.id}")
    time.sleep(4)
    slurm.scontrol(f"resume {job.id}")
    longest = time.monotonic() - before
    report = job.release()
    assert 3 <= report["suspended_seconds"] <= longest + 1
    assert report["requested"] == {"cpus": 1, "memory_bytes": 256 * MIB, "cpus_per_task": 1,
                                   "time_limit_seconds": 7200}
    cpu = report["cpu"]
    # What slurmstepd does after the job's end cannot be told apart.
    rest = cpu["user_seconds"] + cpu["system_seconds"] - own
    assert -0.05 <= rest < report["supervisor_cpu_seconds"]


@only("bare")
def test_a_preempted_job_is_cancelled(slurm):
    slurm.scontrol("create partitionname=urgent nodes=ALL prioritytier=9")
    try:
        job = slurm.submit("-c 8 --no-requeue", "exec hold", hold=True)
        job.pid()
        slurm.submit("-c 8 -p urgent", "true").ended()
    finally:
        slurm.scontrol("delete partitionname=urgent")
    assert (job.report()["outcome"], job.ended()["JobState"]) == ("cancelled", "PREEMPTED")


@only("native")
def test_a_batch_job_has_one_footer_and_a_lone_srun_has_none(slurm, node):
    node.configure(footer=True)
    job = slurm.submit("--array 3 --mem-per-cpu 256", "srun echo data")
    lone = slurm.as_user("srun echo data").ends()
    job.report()
    assert job.out == lone.out == "data\n" and "pinfold" not in lone.err
    ending, use, *advice, last = re.findall(r"pinfold: (.*)", job.err)
    assert job.err.count("pinfold report") == 1
    assert ending.startswith(f"job {job.id}_3 exited with status 0 after")
    assert "of its 512 MiB of memory" in use and "ask for --mem-per-cpu=" in advice[0]
    assert last == f"for more, run 'pinfold report --job {job.id}_3'"
    slurm.await_idle()


def test_a_job_with_idle_gpus_is_warned_and_ended_unless_it_is_suspended(slurm, node):
    gpus = Gpus(node, *unmeasured(CARD_A, CARD_B), footer=True, idle_gpus_warn="1s",
                idle_gpus_end="3s", sample_interval="1s")
    suspended = slurm.submit("--gres gpu:1", "exec hold", hold=True)
    task = suspended.pid()
    step = slurm.as_user("srun --gres gpu:1 hold", stdin=subprocess.PIPE)
    step.lines()
    slurm.scontrol(f"suspend {suspended.id}")
    events = Path(f"/sys/fs/cgroup{kernel.cgroup_of(task)}/cgroup.events")
    wait_until(lambda: kernel.state_of(task) == "T" or "frozen 1" in events.read_text(),
               "the suspension")
    gpus.play(CARD_A, CARD_B)
    step.ends(None)
    assert "has not used its GPUs" in step.err and "ended by the site's policy" in step.err
    assert "pinfold" not in suspended.err

    slurm.scontrol(f"resume {suspended.id}")
    assert suspended.report()["outcome"] == "cancelled"
    warning, why, ending, *_ = re.findall(r"pinfold: (.*)", suspended.err)
    assert "it will be ended" in warning and "ended by the site's policy" in why
    assert "was cancelled, and died of SIGTERM" in ending
    slurm.await_idle()
