"""scancel and the time limit end a job while the state directory is frozen."""

from harness import alive, boots, long_on
from harness.disks import awaits_thaw, freezable, frozen
from harness.slurm import wait_until

pytestmark = boots("slurm")

# Without its own cgroups, Slurm cannot find the daemon.
SCRIPT = "echo $$; read -r _; (setsid sleep 999 & echo $!); exec sleep 999"


@long_on("native")
def test_jobs_and_their_leftover_processes_are_killed_before_the_thaw(slurm, node):
    volume = freezable(node, "state_dir")
    cancelled, late = jobs = [slurm.submit("--mem 64 --time 10", SCRIPT, hold=True) for _ in "ab"]
    for job in jobs:
        job.pid()
    monitors = [node.progress(f"{job.id}.1")["monitor"][0] for job in jobs]
    with frozen(volume):
        for job in jobs:
            job.open_gate()
        pids = [int(line) for job in jobs for line in job.lines(2)]
        wait_until(lambda: all(map(awaits_thaw, monitors)), "writes to state_dir")
        node.call("scancel", cancelled.id)
        slurm.scontrol(f"update job={late.id} endtime=now+2")
        wait_until(lambda: not any(map(alive, pids)), "a kill before the thaw")
    assert [(job.report()["outcome"], job.ended()["JobState"]) for job in jobs] == [
        ("cancelled", "CANCELLED"), ("timeout", "TIMEOUT")]
    if not slurm.native:
        for job in jobs:
            daemon = int(job.lines(2)[1])
            assert [process["pid"] for process in job.report()["rogues"]["processes"]] == [daemon]
            assert f"{daemon} (sleep 999)" in job.err
