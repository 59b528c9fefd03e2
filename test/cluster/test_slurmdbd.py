"""A real Slurm that keeps its accounts in slurmdbd, read through sacct."""

from pathlib import Path

from harness import boots
from harness.slurm import only, ours_in, requests, wait_until

pytestmark = [boots("slurmdbd"), only("native")]


def archived_comment(node, job):
    """Waits until the database has a summary for the job, and returns the whole field."""
    def comment():
        rows = node.call("sacct", "-XPn", "-j", job.id, "-o", "JobIDRaw,AdminComment").out
        text = dict(row.split("|", 1) for row in rows.splitlines()).get(str(job.id), "")
        return ours_in(text) and text
    return wait_until(comment, f"the summary of job {job.id} in sacct")


def test_the_summary_of_a_job_that_completes_reaches_sacct(slurm, node):
    job = slurm.submit("", "stray daemon lock </dev/null")
    summary = ours_in(archived_comment(node, job))
    assert (summary["run_id"], summary["rogue_count"]) == (job.report()["run_id"], 1)


def test_so_does_that_of_a_cancelled_job_beside_the_sites_own_words(slurm, node):
    job = slurm.submit("", "exec hold", hold=True)
    job.pid()
    slurm.scontrol(f"update job={job.id}", "admincomment=approved by us")
    slurm.as_user(f"scancel {job.id}").ends()
    comment = archived_comment(node, job)
    assert comment.startswith("approved by us pinfold={")
    assert (ours_in(comment)["run_id"], ours_in(comment)["reason"]) == (
        job.report()["run_id"], "signaled")


def test_each_task_of_a_cancelled_array_keeps_its_own(slurm, node):
    array = slurm.submit("--array 1-2", "touch began$SLURM_ARRAY_TASK_ID; exec sleep 999")
    wait_until(lambda: len([*node.scratch.glob("began*")]) == 2, "both tasks")
    # The last has the array's own number, which could stand for all of them.
    for count, task in enumerate((1, 2), 1):
        slurm.as_user(f"scancel {array.id}_{task}").ends()
        wait_until(lambda: len(node.reports()) == count, "the task's report")
        archived_comment(node, slurm.job(node.reports()[-1]["job"]))
    for report in node.reports():
        comment = archived_comment(node, slurm.job(report["job"]))
        assert ours_in(comment)["run_id"] == report["run_id"]


def test_so_does_that_of_a_job_that_job_submit_allows_no_change_of(slurm, node):
    conf = Path("/etc/slurm/slurm.conf")
    before = conf.read_text()
    Path("/etc/slurm/job_submit.lua").write_text(
        "function slurm_job_submit() return slurm.SUCCESS end\n"
        "function slurm_job_modify() return slurm.ERROR end\n")
    conf.write_text(before + "JobSubmitPlugins=lua\n")
    slurm.reconfigure()
    try:
        job = slurm.submit("", "true")
        assert "AdminComment" not in job.ended()
        assert ours_in(archived_comment(node, job))["run_id"] == job.report()["run_id"]
    finally:
        conf.write_text(before)
        slurm.reconfigure()


def test_a_later_step_of_an_allocation_costs_no_request_and_is_in_its_summary(slurm, node):
    before = requests()
    slurm.as_user("salloc sh -c", "srun true; srun true; srun stray daemon lock").ends()
    [report] = wait_until(node.reports, "the report")
    job = slurm.job(report["job"])
    wait_until(lambda: ours_in(archived_comment(node, job))["rogue_count"] == 1, "the last summary")
    sent = requests() - before
    assert (sent["JOB_INFO_SINGLE"], sent["UPDATE_JOB"]) == (2, 1)
