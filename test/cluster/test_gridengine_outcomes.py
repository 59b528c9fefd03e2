"""Each way that a job can end under Grid Engine, beside qacct's verdict, and its advice."""

import time

from harness import MIB, boots, payload
from harness.gpus import CARD_A, CARD_B, Gpus, unmeasured
from harness.gridengine import ENV, OCS, USER, V2, WAIT, call, wait_until
from harness.terminal import Terminal

pytestmark = boots(V2)


def page(grid, job):
    job.report()
    return grid.node.pinfold(f"report --job {job.number}").out


def test_each_ending_has_its_outcome(grid, node):
    grid.leave_memory_to_the_kernel()
    caught = "trap 'exit 0' USR1; sleep 999 & wait"
    deleted = grid.submit("", WAIT, hold=True)
    jobs = [(grid.submit("", "true"), "ok", (0, 0)),
            (grid.submit("", "exit 3"), "failed", (0, 3)),
            (grid.submit("", "kill -KILL $$"), "failed", (100, 137)),
            (grid.submit("-l h_rt=3", "sleep 999"), "timeout", (100 if OCS else 37, 137)),
            (grid.submit("-l s_rt=8", caught), "timeout", (0, 0)),
            (grid.submit("-l h_rss=48M", "exec use fill 100"), "oom", (37, 137)),
            (grid.submit("-l h_rss=48M", "use fill 100; exit 0"), "oom", (0, 0)),
            (deleted, "cancelled", (100, 137))]
    deleted.lines()
    call("qdel", deleted.number)
    assert [(job.report()["outcome"], job.ending()) for job, _, _ in jobs] == [
        (outcome, ending) for _, outcome, ending in jobs]
    assert len(node.pinfold("report --json --outcome timeout").out.splitlines()) == 2
    assert "ask for -l h_rt=0:10:00" in page(grid, jobs[3][0])
    short = page(grid, jobs[5][0])
    assert "ask for -l h_rss=96M" in short and "--mem" not in short


def test_a_shell_that_outlives_an_oom_kill_shows_the_cause_at_once(grid, node):
    grid.leave_memory_to_the_kernel()
    # In a much smaller job, the largest process would be sge_shepherd.
    terminal = Terminal(node, *"qrsh -now n -pty y -l h_rss=200M sh".split(), env=ENV, **USER)
    terminal.expect(r"\$ ")
    terminal.type(f"{payload('use')} fill 400\n")
    terminal.expect("at the job's memory limit; ask for more with -l h_rss")
    terminal.type("exit 0\n")
    terminal.program.ends()
    [report] = wait_until(node.reports, "its report")
    assert report["outcome"] == "oom"


def test_a_rescheduled_run_is_cancelled_and_the_next_starts_afresh(grid):
    job = grid.submit("", WAIT, hold=True)
    job.lines()
    call("qmod -rj", job.number)
    wait_until(lambda: job.output().count("\n") == 2, "the second run")
    job.open_gate()
    assert [record["failed"].split()[0] for record in job.records(2)] == ["25", "0"]
    assert [report["outcome"] for report in job.reports()] == ["cancelled", "ok"]


def test_slots_count_without_a_binding_and_advice_is_for_each(grid, node):
    idle = grid.submit("-pe smp 4 -l h_rss=200M", "sleep 11")
    reserving = grid.submit("-l h_vmem=64M", "exec use fill 100")
    paused = grid.submit("", WAIT, hold=True)
    paused.lines()
    before = time.monotonic()
    call("qmod -sj", paused.number)
    wait_until(lambda: "suspended_since" in node.progress(f"{paused.number}.1"), "the suspension")
    time.sleep(2)
    call("qmod -usj", paused.number)
    paused.release()
    assert 2 <= paused.report()["suspended_seconds"] <= time.monotonic() - before

    asked = idle.report()["requested"]
    assert (asked["cpus"], asked["memory_bytes"]) == (4, 800 * MIB)
    advice = page(grid, idle)
    assert "of 4 shared CPUs busy" in advice and "ask for -l h_rss=8M" in advice
    assert "64 MiB of address space" in page(grid, reserving)


def test_the_footer_and_the_policy_for_idle_gpus_speak_in_the_jobs_error_file(grid, node):
    gpus = Gpus(node, *unmeasured(CARD_A, CARD_B), footer=True, idle_gpus_warn="1s",
                idle_gpus_end="3s", sample_interval="1s")
    job = grid.submit("-l h_rss=512M", "echo data")
    idle = grid.submit("-l gpu=1", "echo $$; exec sleep 999")
    idle.lines()
    gpus.play(CARD_A, CARD_B)
    job.report()
    ending, use, *advice, last = job.output("e").splitlines()
    assert job.output() == "data\n"
    assert ending.startswith(f"pinfold: job {job.number} exited with status 0 after")
    assert "of its 512 MiB of memory" in use and "ask for -l h_rss=" in advice[0]
    assert last == f"pinfold: for more, run 'pinfold report --job {job.number}'"

    assert (idle.report()["outcome"], idle.ending()) == ("cancelled", (100, 143))
    assert "ended by the site's policy" in idle.output("e")
    assert "it will be ended unless" in idle.output("e")
