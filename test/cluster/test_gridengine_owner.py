"""What an owner can put in Grid Engine's spool files reaches no queue, limit or root's file."""

from harness import boots
from harness.gridengine import ACTIVE_JOBS, V1, call, cpu_seconds, set_queue

pytestmark = boots(V1)

FORGE = "echo {} >$SGE_JOB_SPOOL_DIR/exit_status"


def test_a_job_with_ambiguous_files_or_limits_is_put_in_error(grid):
    refused = {grid.submit("-l h_rss=50M", "echo ran", "x\nh_rss=1G"): "sets h_rss twice",
               grid.submit("-o 'x\njob_owner=root'", "echo ran"): "sets job_owner twice",
               grid.submit("", "echo ran", "x\nrsh_daemon=/bin/true"): "job_arg1 is not followed",
               grid.submit("-v 'x\nJOB_ID=1'", "echo ran"): "sets JOB_ID twice",
               grid.submit("-l h_rss=100", "echo ran"): "only 100 bytes"}
    for job, reason in refused.items():
        assert reason in job.error()
        assert (job.output(), job.reports()) == ("", [])


def test_a_forged_code_disables_no_queue_and_hides_no_use(grid):
    set_queue(prolog="/bin/true", epilog="/bin/true")
    try:
        forgers = {code: grid.submit("", f"burn 300; {FORGE.format(code)}") for code in (0, 7, 15)}
        own_error = grid.submit("", "exit 100")
        for code in 7, 15:
            assert f"code {code}, which it may have written" in forgers[code].error()
        assert forgers[0].ending()[0] == 100
        assert all(cpu_seconds(job.record()) >= 0.3 for job in forgers.values())
        assert "exit_status of job start = 100" in own_error.error()
    finally:
        set_queue(prolog="NONE", epilog="NONE")


def test_nor_does_it_stand_in_a_spool_that_the_job_has_filled(grid):
    call("mount -t tmpfs -o size=1M,mode=755,uid=sgeadmin small", ACTIVE_JOBS)
    try:
        job = grid.submit("", f"{FORGE.format(8)}; cat /dev/zero >>$SGE_JOB_SPOOL_DIR/trace")
        assert "code 8" in job.error()
        assert "No space left" in job.output("e")
    finally:
        call("umount --lazy", ACTIVE_JOBS)


def test_the_line_about_an_oom_goes_only_where_the_owner_can_write(grid, node):
    grid.leave_memory_to_the_kernel()
    guarded = node.dir / "roots-file"
    guarded.write_text("")
    jobs = [grid.submit("-l h_rss=30M", f"rm $SGE_STDERR_PATH; {make} $SGE_STDERR_PATH; hold 60")
            for make in (f"ln -s {guarded}", f"ln -s {guarded}-to-be", "mkfifo")]
    assert [job.ending() for job in jobs] == [(37, 137)] * 3
    assert [path.read_text() for path in node.dir.glob("roots-file*")] == [""]
