"""Grid Engine jobs that the old pinfold-shepherd started."""

import os
import signal

from harness import MIB, alive, boots, kernel
from harness.gridengine import CPUS, V1, V2, WAIT, cpu_seconds, size, wait_until
from harness.upgrade import Inbox, exited, is_old, rogues

pytestmark = boots(V2, V1)


def test_jobs_end_under_their_old_shepherd_or_are_finished_by_the_new_gc(grid, node, prefix):
    grid.spare_daemons()
    node.configure(sample_interval="200ms")
    inbox = Inbox(node)
    # qrsh would wait for a daemon that kept its streams.
    (node.scratch / "task").write_text(f"""PATH=$1; cd $2; {CPUS}; burn 700
        stray daemon lock </dev/null >daemon 2>&1; cat daemon; exec hold 100 <task.gate""")
    os.mkfifo(node.scratch / "task.gate")
    with open(node.scratch / "task.gate", "r+b", buffering=0):
        parallel = grid.submit("-pe smp 2 -binding linear:2:0,0 -l h_rss=120M", """
            echo $$; read -r _
            qrsh -inherit -nostdin -V node1 sh $PWD/task $PATH $PWD; exit 3""", hold=True)
        greedy = grid.submit("-l h_rss=40M", "echo $$; read -r _; hold 70", hold=True)
        orphan = grid.submit("-r n", WAIT, hold=True)
        for job in parallel, greedy, orphan:
            job.lines()
        supervisor, doomed = parallel.supervisor(), orphan.supervisor()

        prefix.upgrade()
        assert is_old(supervisor) and is_old(doomed)
        fresh = grid.submit("-l h_rss=50M", "exit 5")
        parallel.open_gate()
        _, cpus, daemon, _ = parallel.lines(4)
        assert cpus == "0-1"
        kernel.await_wakeups(supervisor)

    records, report = parallel.records(2), parallel.report()
    assert sorted((r["failed"], r["exit_status"]) for r in records) == [("0", "0"), ("0", "3")]
    assert (report["user"], report["exit"]) == ("ada", exited(3))
    assert (report["grant"]["cpus"], report["grant"]["memory_bytes"]) == ("0-1", 240 * MIB)
    assert rogues(report) == [int(daemon)] and not alive(daemon)
    assert 100 * MIB <= report["memory"]["peak_held_bytes"] < 240 * MIB
    assert max(size(record["ru_maxrss"]) for record in records) * 1024 >= 100 * MIB
    assert 0.7 <= sum(map(cpu_seconds, records)) <= sum(report["cpu"].values())
    assert fresh.ending() == (0, 5)
    greedy.release()
    assert greedy.ending() == (37, 137) and greedy.report()["exit"]["reason"] == "oom"
    inbox.await_all()

    os.kill(doomed, signal.SIGKILL)
    wait_until(lambda: not alive(doomed), "the shepherd's death")
    node.pinfold("gc")
    [lost] = orphan.reports()
    assert lost["exit"]["reason"] == "lost" and int(orphan.lines()[0]) in rogues(lost)
    assert not any(map(alive, rogues(lost)))
    assert report.get("origin") is None and lost.get("origin") is None
    inbox.await_all()
