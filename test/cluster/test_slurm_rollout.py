"""ssh sessions, private areas, rules and watch mode under a real Slurm."""

import os
import signal
from pathlib import Path

from harness import MIB, alive, boots, kernel, long_on
from harness.slurm import PLUGIN, PLUGSTACK, also_on_v1, only, wait_until
from harness.ssh import REFUSED, check_session_joins

pytestmark = boots("slurm")


@also_on_v1
@long_on("slurm bare", "slurm-v1 native")
def test_a_session_and_a_step_join_the_job_and_its_private_areas(slurm, sshd, node):
    sshd.configure("jobs-only")
    node.configure(rules=[{"partition": "main", "user": "ada", "private": ["tmp", "shm", "ipc"]}])
    epilog = node.scratch / "epilog"
    epilog.write_text("#!/bin/sh\necho a >/tmp/mark\n")
    epilog.chmod(0o755)
    job = slurm.submit("--mem 100M", f"srun --task-epilog {epilog} leave segment 5 >/dev/null; "
                       "test -e /tmp/mark && hold", hold=True)
    variables = check_session_joins(sshd, f"{job.id}.1", job.pid(), job.release)
    assert variables["SLURM_JOB_ID"] == str(job.id)
    assert job.report()["scratch"]["ipc_bytes"] == 5 * MIB


@also_on_v1
@long_on("slurm bare", "slurm-v1 native")
def test_an_oom_kill_ends_the_whole_job_where_a_rule_says_so(slurm, node):
    node.configure(rules=[{"account": "physics", "oom_kills": "job"}])
    job = slurm.submit("--mem 60M --account physics", "hold 200 </dev/null; hold", hold=True)
    assert job.report()["exit"]["reason"] == "oom"
    assert job.ended()["JobState"] in ("FAILED", "OUT_OF_MEMORY")


@only("bare")
def test_in_watch_mode_a_job_far_over_its_request_finishes_untouched(slurm, node):
    node.configure(mode="watch", sample_interval="200ms")
    job = slurm.submit("--mem 40M", "stray daemon lock </dev/null; hold 150", hold=True)
    daemon, task = map(int, job.lines(2))
    kernel.await_wakeups(node.progress(f"{job.id}.1")["monitor"][0])
    report = job.release()
    assert job.ended()["JobState"] == "COMPLETED" and not job.err
    assert report["watch"] == {"effects": ["oom_kill", "rogue_kill"]}
    assert report["memory"]["peak_held_bytes"] >= 150 * MIB and report["memory"]["oom_kills"] == 0
    assert alive(daemon) and not alive(task)
    os.kill(daemon, signal.SIGKILL)


@only("native")
def test_in_watch_mode_a_session_does_not_come_under_slurms_limits(slurm, sshd, node):
    sshd.configure("jobs-only")
    node.configure(mode="watch")
    job = slurm.submit("--mem 40M", "hold", hold=True)
    job.pid()
    session = sshd.hold("ada", "hold 100")
    assert job.release()["watch"] == {"effects": []}
    assert job.ended()["JobState"] == "COMPLETED" and alive(session.task)
    session.release()


@only("native")
def test_a_job_that_slurm_has_suspended_takes_no_session(slurm, sshd):
    job = slurm.submit("", "hold", hold=True)
    job.pid()
    slurm.scontrol(f"suspend {job.id}")
    refused = sshd.call("ada", "true", REFUSED)
    assert f"your job {job.id}.1 is suspended" in refused.out + refused.err
    slurm.scontrol(f"resume {job.id}")
    job.release()


@only("bare")
def test_in_watch_mode_no_failure_of_pinfolds_fails_a_job_or_drains_the_node(slurm, node):
    def check():
        job = slurm.submit("", "echo ran")
        assert (job.ended()["JobState"], job.out) == ("COMPLETED", "ran\n")
        wait_until(lambda: slurm.host()["State"] in ("IDLE", "IDLE+DRAIN"), "the epilog")
        assert slurm.host()["State"] == "IDLE"

    node.configure(state_dir="/proc/none", rules=[{"partition": "main", "mode": "watch"}])
    check()
    node.config.write_text('mode = "watch"\nno_such_key = 1\n')
    check()
    assert "is in watch mode, and goes on" in slurm.log()

    # A copy of the plugin finds no helper. Only Slurm's own word can make that harmless.
    plugin = Path(PLUGIN.split()[1])
    (node.dir / plugin.name).write_bytes(plugin.read_bytes())
    PLUGSTACK.write_text(f"optional {node.dir / plugin.name}\n")
    check()
    assert "cannot run" in slurm.log()
