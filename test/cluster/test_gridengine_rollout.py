"""ssh sessions, private areas, rules and watch mode under a real Grid Engine."""

import os

from harness import MIB, boots, cpus_of, kernel, long_on
from harness.gridengine import V1, V2, bound_to, call, set_queue
from harness.ssh import check_session_joins

pytestmark = boots(V2)


def test_a_session_joins_the_job_and_its_private_areas(grid, sshd, node):
    grid.leave_memory_to_the_kernel()
    sshd.configure("jobs-only")
    node.configure(rules=[{"queue": "all.q", "private": ["tmp", "shm", "ipc"]}])
    job = grid.submit(f"{bound_to(1)} -l h_rss=100M",
                      "fallocate -l 3M $TMPDIR/file && touch /tmp/mark && hold", hold=True)
    variables = check_session_joins(sshd, f"{job.number}.1", int(job.lines()[0]),
                                    lambda: job.release() and job.report())
    assert variables["JOB_ID"] == str(job.number)
    assert job.report()["scratch"]["tmp_bytes"] == 3 * MIB


@boots(V2, V1)
@long_on("gridengine-v1")
def test_an_oom_kill_ends_the_whole_job_and_the_sites_epilog_still_runs(grid, node):
    grid.leave_memory_to_the_kernel()
    node.configure(oom_kills="job")
    epilog = node.scratch / "epilog"
    epilog.write_text(f"#!/bin/sh\nsleep 3; touch {node.scratch}/epilog-$JOB_ID\n")
    epilog.chmod(0o755)
    set_queue(epilog=epilog)
    try:
        jobs = [grid.submit("-l h_rss=60M", script, hold=True)
                for script in ("hold 200 </dev/null; hold", "exec hold 200")]
        assert [job.ending() for job in jobs] == [(37, 137)] * 2
    finally:
        set_queue(epilog="NONE")
    for job in jobs:
        assert job.report()["exit"]["reason"] == "oom"
        assert (node.scratch / f"epilog-{job.number}").exists()


@boots(V2, V1)
@long_on("gridengine-v1")
def test_in_watch_mode_a_job_far_over_its_request_finishes_untouched(grid, node):
    node.configure(mode="watch", sample_interval="200ms",
                   gridengine={"memory_complexes": ["mem"], "cores_from_slots": True})
    job = grid.submit("-l mem=40M", "hold 150", hold=True)
    assert cpus_of(int(job.lines()[0])) == cpus_of(os.getpid())
    kernel.await_wakeups(job.supervisor())
    job.release()
    assert job.ending() == (0, 0) and not job.output("e")
    report = job.report()
    assert report["watch"] == {"effects": ["oom_kill"]} and report["memory"]["oom_kills"] == 0
    assert report["memory"]["peak_held_bytes"] >= 150 * MIB


def test_in_watch_mode_no_failure_of_pinfolds_fails_a_job_or_a_queue(grid, node):
    def check():
        job = grid.submit("", "id -un; exit 3")
        assert (job.ending(), job.output()) == ((0, 3), "ada\n") and not grid.queue_errors()

    node.configure(state_dir="/proc/none", rules=[{"user": "ada", "mode": "watch"}])
    check()
    node.config.write_text('mode = "watch"\nno_such_key = 1\n')
    check()

    # Such a job is sge_shepherd's own, and can be deleted as ever.
    job = grid.submit("", "hold", hold=True)
    job.lines()
    call("qdel", job.number)
    assert job.ending() == (100, 137)
