"""Whose fault Grid Engine is told that a failure is, and what a report says of the job's origin."""

from pathlib import Path

import pytest

from harness import MIB, boots
from harness.disks import full, move_to_small_volume
from harness.gpus import CARD_A, CARD_B, Gpus
from harness.gridengine import V1, V2, WAIT, call, config_link, wait_until
from harness.node import Node
from harness.reports import assert_origin

pytestmark = boots(V1)

INHERIT = "qrsh -inherit -nostdin -V"
ROOM_FOR_QRSH = "-pe smp 1 -l h_rss=100M"  # qrsh and two sge_shepherds can hold 60 MiB
PREPARED_ROOT = Path("/run/pinfold/cgroup-root")


def codes(records):
    return [int(record["failed"].split()[0]) for record in records]


def test_a_job_has_the_id_that_qstat_shows(grid):
    plain, array = grid.submit("", "true"), grid.submit("-t 3", "true")
    for job, shown in (plain, f"{plain.number}"), (array, f"{array.number}.3"):
        assert_origin(job.report(), scheduler="gridengine", id=shown, host_count=1)


def end_task(grid, job):
    """Returns the record of the job's one task, which ends first, and then lets the job end."""
    task = job.records(1)[0]
    job.open_gate()
    job.records(2)
    print(task, job.complaints(), job.output("e"))
    return task


def test_a_killed_task_is_no_oom_where_only_page_cache_met_the_limit(grid, node, disk):
    with open(disk / "sparse", "wb") as file:
        file.truncate(150 * MIB)
    (node.scratch / "task").write_text("kill -KILL $$")
    job = grid.submit(ROOM_FOR_QRSH, f"""cat {disk}/sparse >/dev/null; echo read
        read -r _; {INHERIT} node1 exec sh $PWD/task; {WAIT}""", hold=True)
    job.lines()
    peak = node.cgroup(f"{job.number}.1", "memory") / "memory.max_usage_in_bytes"
    assert int(peak.read_text()) > 99 * MIB
    (node.scratch / "job0.gate").write_text("\n")
    task = end_task(grid, job)
    (disk / "sparse").unlink()

    assert job.report()["memory"]["oom_kills"] == 0 and job.report()["exit"]["reason"] != "oom"
    assert task["exit_status"].split()[0] == "137"
    assert codes([task]) != [37]
    assert "the kernel killed" not in job.complaints() + job.output("e")


def test_a_task_that_outgrows_the_jobs_memory_broke_a_limit(grid):
    grid.leave_memory_to_the_kernel()
    job = grid.submit(ROOM_FOR_QRSH, f"{INHERIT} node1 exec $(which hold) 150; {WAIT}",
                      hold=True)
    task = end_task(grid, job)
    assert (codes([task]), task["exit_status"].split()[0]) == ([37], "137")
    assert job.report()["memory"]["oom_kills"] >= 1


def test_a_full_state_dir_is_no_shortage_of_gpus(grid, node):
    Gpus(node, CARD_A, CARD_B)
    with full(move_to_small_volume(node, "state_dir")) as cause:
        job = grid.submit("-l gpu=1", "echo $CUDA_VISIBLE_DEVICES")
        wait_until(grid.queue_errors, "the queue's error", pause=1)
    call("qmod -cq all.q")
    records = job.records(2)
    assert job.output() == "GPU-a\n"
    assert cause in job.complaints() and str(node.state_dir) in job.complaints()
    assert "more GPUs" not in job.complaints()
    assert codes(records) == [7, 0]


@pytest.fixture
def unprepared(grid, node):
    """The Pinfold of node2, where nobody ran pinfold-setup-cgroups. Each host has one slot."""
    (node.dir / "node2").mkdir()
    far = Node(node.boot, node.dir / "node2")
    config_link("node2").symlink_to(far.config)
    grid.cell.add_host()
    call("sh -ec", "qconf -aattr queue hostlist node2 all.q; qconf -mattr queue slots 1 all.q;"
         "qconf -mattr exechost complex_values mem=8G node2")
    # The hosts share their files, so node1 is told of its root in another way.
    node.configure(cgroup_root=node.root)
    hidden = PREPARED_ROOT.rename(PREPARED_ROOT.with_suffix(".hidden"))
    yield far
    grid.drain()  # a job with a task on a host that is down would never go
    hidden.rename(PREPARED_ROOT)
    call("sh -c", "qconf -dattr queue hostlist node2 all.q; qconf -mattr queue slots 16 all.q;"
         "qconf -ke node2")


@boots(V2)
def test_a_task_on_a_host_with_no_cgroup_root_blames_the_host(grid, unprepared):
    job = grid.submit("-r n -pe smp 2 -masterq all.q@node1", f"{INHERIT} node2 true; {WAIT}",
                      hold=True)
    task = job.records(1)[0]
    grid.drain()

    # The qmaster only accounts for a task's code. The first whole job there closes the queue.
    following = grid.submit("-q all.q@node2", "echo ran")
    errors = "\n".join(wait_until(grid.queue_errors, "the queue's error", pause=1))
    assert codes(following.records()) == [7] and following.number in grid.states()
    grid.drain()
    call("qmod -cq all.q")
    assert "all.q@node2" in errors and "node1" not in errors
    assert "no cgroup is prepared for jobs" in following.complaints()
    assert unprepared.reports() == [] and job.report()["host"] == "node1"

    assert (task["hostname"], codes([task])) == ("node2", [7])
    assert_origin(job.report(), scheduler="gridengine", id=str(job.number), host_count=2)
