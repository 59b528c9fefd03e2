"""qdel and h_rt end a job while the state directory is frozen."""

from harness import alive, boots
from harness.disks import awaits_thaw, freezable, frozen
from harness.gridengine import OCS, V2, call, wait_until

pytestmark = boots(V2)

SCRIPT = "echo $$; read -r _; setsid sleep 999 & echo $!; wait"


def test_jobs_and_their_leftover_processes_are_killed_before_the_thaw(grid, node):
    volume = freezable(node, "state_dir")
    deleted = grid.submit("", SCRIPT, hold=True)
    deleted.lines()
    late = grid.submit("-l h_rt=20", SCRIPT, hold=True)
    late.lines()
    jobs = deleted, late
    supervisors = [job.supervisor() for job in jobs]
    with frozen(volume):
        for job in jobs:
            job.open_gate()
        pids = [int(line) for job in jobs for line in job.lines(2)]
        wait_until(lambda: all(map(awaits_thaw, supervisors)), "writes to state_dir")
        call("qdel", deleted.number)
        wait_until(lambda: not any(map(alive, pids)), "a kill before the thaw")
    assert [(job.report()["outcome"], job.ending()) for job in jobs] == [
        ("cancelled", (100, 137)), ("timeout", (100 if OCS else 37, 137))]
