"""A process that nobody watches tells syslog of its troubles."""

import json
import mmap

from harness import boots, wait_until
from harness.agent import Agent
from harness.disks import full, move_to_small_volume
from harness.syslog import DAEMON, stalled_syslog

pytestmark = boots("v2")


def test_a_monitor_whose_finish_keeps_failing_names_the_job_and_the_cause(node, syslog):
    volume = move_to_small_volume(node, "spool_dir")
    node.start("42.7")
    node.pinfold("join --job 42.7 -- true")
    monitor = node.progress("42.7")["monitor"][0]
    with full(volume) as cause:
        assert cause in node.refuses("finish --job 42.7")
        line = syslog.await_line("42.7", cause, pid=monitor)
    wait_until(lambda: not node.leftovers(), "the monitor's Finish")
    assert node.report()["exit"]["code"] == 0
    assert (line.ident, line.facility) == ("pinfold", DAEMON)


def test_a_supervisor_that_cannot_save_a_sample_names_the_job_and_the_cause(node, syslog):
    volume = move_to_small_volume(node, "state_dir")
    node.configure(sample_interval="100ms")
    job = node.hold("run --job 42.7", "sh", "-c",
                    "echo $$; while read -r _; do sleep 999 & done; exit 0", bufsize=0)
    journal = node.state_dir / "jobs/42.7"

    def has_outgrown_its_page():
        job.stdin.write(b"\n")  # one more process is a new peak
        return journal.stat().st_size % mmap.PAGESIZE == 0

    with full(volume) as cause:
        wait_until(has_outgrown_its_page, "a sample that does not fit")
        job.stdin.write(b"\n")
        line = syslog.await_line("42.7", cause, pid=job.pid)
    job.release()
    assert node.report()["exit"]["code"] == 0
    assert (line.ident, line.facility) == ("pinfold", DAEMON)


def test_a_deliverer_passes_on_what_its_failing_hook_says(node, syslog):
    # The words are kept out of the hook's command line, which a message may quote.
    (node.scratch / "down").write_text("the database is down\n")
    script = f"cd {node.scratch}; if cat down >&2; then exit 1; fi; cat >taken"
    node.configure(delivery={"hook": ["/bin/sh", "-c", script], "retry_interval": "100ms"})
    report = node.run("", "true").report
    try:
        line = syslog.await_line("the database is down")
    finally:
        (node.scratch / "down").unlink()
    wait_until(lambda: not node.leftovers(), "the deliverer's end")
    assert json.loads((node.scratch / "taken").read_text()) == report
    assert (line.ident, line.facility) == ("pinfold-tools", DAEMON)


def test_a_log_daemon_that_takes_no_lines_holds_up_no_job(node):
    volume = move_to_small_volume(node, "spool_dir")
    with stalled_syslog(), full(volume) as cause:
        assert cause in node.pinfold("run --job 1 --time 100ms -- sleep 999", status=124).err
    wait_until(lambda: not node.leftovers(), "the monitor's Finish")
    assert node.report()["exit"]["reason"] == "timeout"


def test_the_agent_says_where_it_listens(node, syslog):
    agent = Agent(node)
    line = syslog.await_line(f"listening on {agent.path}", pid=agent.process.pid)
    assert (line.ident, line.facility) == ("pinfold-agent", DAEMON)
