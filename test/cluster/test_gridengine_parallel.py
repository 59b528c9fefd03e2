"""qrsh, and the tasks of parallel jobs, on the master task's host and on another."""

import contextlib
import os
import signal

import pytest

from harness import MIB, alive, boots, cgroup_of, kernel, long_on
from harness.faults import fault
from harness.gridengine import (CPUS, ENV, OCS_91, PREFIX, USER, V1, V2, WAIT, bound_to, call,
                                config_link, cpu_seconds, load, wait_until)
from harness.node import Node

pytestmark = boots(V2, V1)

INHERIT = "qrsh -inherit -nostdin -V"
# Prints its pid, once it has left the process group that sge_shepherd kills.
DAEMON = "echo $(setsid sh -c 'echo $$; exec sleep 999 <&- >&- 2>&-' &)"


@long_on("gridengine")
def test_qrsh_and_the_tasks_of_a_parallel_job(grid, node):
    grid.spare_daemons()
    (node.scratch / "task").write_text(f"PATH=$1; {CPUS}; burn 700; {DAEMON}")
    job = grid.submit(f"-pe smp 2 {bound_to(0, 1)} -l h_rss=50M",
                      f"{INHERIT} node1 sh $PWD/task $PATH; {WAIT}", hold=True)
    interactive = grid.as_user("qrsh -now n -nostdin -l h_rss=50M", "cat /proc/self/cgroup; exit 4",
                               check=False)

    cpus, daemon, _ = job.lines(3)
    assert cpus == "0-1"
    quarantine = f"{node.root}/{job.number}.1/0"
    wait_until(lambda: not alive(daemon) or cgroup_of(daemon) == quarantine, "the quarantine")
    assert alive(daemon)
    job.open_gate()
    records, report = job.records(2), job.report()
    assert [rogue["pid"] for rogue in report["rogues"]["processes"]] == [int(daemon)]
    assert cpu_seconds(records[0]) >= 0.7
    assert sum(map(cpu_seconds, records)) == pytest.approx(sum(report["cpu"].values()), abs=0.01)
    assert report["grant"]["memory_bytes"] == 100 * MIB

    [other] = wait_until(lambda: [r for r in node.reports() if r != report], "qrsh's report")
    assert f"{node.root}/{other['job']}.1/" in interactive and other["exit"]["code"] == 4


@boots(V1)
def test_a_task_that_comes_while_its_job_is_suspended_waits(grid, node):
    job = grid.submit("-pe smp 1", WAIT, hold=True)
    job.lines()
    node.pinfold(f"suspend --job {job.number}")
    task = node.background(*INHERIT.split(), "node1", "echo", "ran", **USER,
                           env=ENV | {"JOB_ID": str(job.number), "SGE_TASK_ID": "undefined"})

    def is_waiting(pid):
        with contextlib.suppress(OSError):
            return (os.readlink(f"/proc/{pid}/cwd").endswith(f"/{job.number}.1/1.node1") and
                    kernel.waits_in(pid, "sigtimedwait"))
    wait_until(lambda: task.poll() is not None or any(map(is_waiting, kernel.pids())), "its wait")
    assert task.out == ""
    node.pinfold(f"resume --job {job.number}")
    assert task.ends().out == "ran\n"
    job.open_gate()
    assert [record["failed"] for record in job.records(2)] == ["0", "0"]


@pytest.fixture
def far(grid, node):
    """The Pinfold of node2, a second host with 2 slots, while node1 has 3.

    While the file `halt` is in its directory, a job's first task there stops after it has started
    the job and before it has joined it, and leaves its pid in that file.
    """
    grid.spare_daemons()
    (node.dir / "node2").mkdir()
    far = Node(node.boot, node.dir / "node2")
    far.root = "/pinfold2"
    far.configure(cgroup_root=far.root)
    config_link("node2").symlink_to(far.config)

    halting = " ".join(f"{name}='{value}'" for name, value in
                       fault("stop", "rename", "*/environment", nth=1).items())
    shepherd = far.dir / "shepherd"
    # The loader preloads nothing while the real and effective ids differ.
    shepherd.write_text(f"""#!/bin/sh -p
        ours="{PREFIX}/bin/pinfold-shepherd $*"; set --
        [ -e {far.dir}/halt ] || exec $ours
        case $(pwd -P) in */1.node2) echo $$ >{far.dir}/halt; set -- {halting};; esac
        exec setpriv --euid 0 --egid 0 --keep-groups env "$@" $ours""")
    shepherd.chmod(0o755)
    load("-Aconf", f"shepherd_cmd {shepherd}\n", "node2")
    grid.cell.add_host()
    call("sh -ec", "qconf -aattr queue hostlist node2 all.q; qconf -mattr queue slots 3 all.q;"
         "qconf -mattr exechost complex_values mem=8G,slots=2 node2")
    yield far
    grid.drain()  # a job with a task on a host that is down would never go
    call("sh -c", "qconf -dattr queue hostlist node2 all.q; qconf -mattr queue slots 16 all.q;"
         "qconf -ke node2")


def lines_of(path, count):
    def complete():
        lines = path.read_text().splitlines() if path.exists() else []
        return lines if len(lines) == count else None
    return wait_until(complete, f"{count} lines in {path}")


@boots(V1)
def test_on_a_host_without_the_master_task_the_bindings_make_up_the_grant(grid, node, far):
    halt, proceed = far.dir / "halt", node.scratch / "proceed"
    os.mkfifo(proceed)
    (node.scratch / "task").write_text(f"exec <$1; {DAEMON}; read -r _; exit 0")
    # Before 9.1, execd binds each task afresh, and prefers a free socket.
    binding, cpus = (bound_to(0, 2), [{0, 2}] * 2) if OCS_91 else ("-binding linear:1", [{0}, {2}])
    # The second task widens the grant: in one job after the first has joined, in the other before.
    for name, overtaken in ("job0", False), ("job1", True):
        task = f"{INHERIT} node2 sh $PWD/task $PWD/{name}.gate >{name}.task"
        if overtaken:
            halt.touch()
            halt.chmod(0o666)
        job = grid.submit(f"-pe smp 5 -masterq all.q@node1 {binding} -l h_rss=40M",
                          f"{task}1 & read -r _ <proceed; {task}2 & wait", hold=True)
        first, second = (node.scratch / f"{name}.task{number}" for number in (1, 2))
        if overtaken:
            halted = int(lines_of(halt, 1)[0])
            wait_until(lambda: kernel.state_of(halted) == "T", "the first task to halt")
        else:
            lines_of(first, 1)
        proceed.write_text("\n")
        lines_of(second, 1)
        if overtaken:
            os.kill(halted, signal.SIGCONT)
        daemons = [int(lines_of(path, 1)[0]) for path in (first, second)]
        assert [kernel.cpus_of(pid) for pid in daemons] == cpus
        job.open_gate()
        assert [record["failed"] for record in job.records(3)] == ["0"] * 3

        [report] = wait_until(lambda: [r for r in far.reports() if r["job"] == job.number],
                              "node2's report")
        assert (report["host"], report["exit"]["reason"]) == ("node2", "exited")
        assert (report["grant"]["cpus"], report["grant"]["memory_bytes"]) == ("0,2", 80 * MIB)
        assert report["rogues"]["count"] == 2 and not any(map(alive, daemons))
        assert job.report()["grant"]["memory_bytes"] == 120 * MIB
