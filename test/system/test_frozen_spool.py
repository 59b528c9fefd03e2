"""A spool that does not answer holds up no job, and loses no report."""

import fcntl
import json
import os
import signal
import struct
import subprocess
import time
from pathlib import Path

from harness import boots, fault, kernel, long_on, wait_until
from harness.disks import freezable, frozen, stuck_writers

pytestmark = boots("v2")


def assert_names_the_spool(node, message):
    assert f"spool_dir {node.spool_dir} has not answered" in message and "fsfreeze" in message


@boots("v2", "v1")
@long_on("v1")
def test_jobs_end_while_the_spool_is_frozen(node):
    volume = freezable(node, "spool_dir")
    target = node.scratch / "delivered"
    target.mkdir()
    node.configure(disk_timeout="1s", delivery={"directory": str(target)})
    with frozen(volume):
        # Each needs the cores of the one before, and pipes that only close when all have let go.
        for job in 1, 2, 3:
            run = node.spawn(f"run --job {job} --cores 4 -- sh -c", "exit 7", text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            assert_names_the_spool(node, run.communicate(timeout=120)[1])
            assert run.returncode == 7
        node.start("4.1", "--cores 4")
        assert_names_the_spool(node, node.refuses("finish --job 4.1"))
        assert_names_the_spool(node, node.refuses("gc"))
        assert node.reports() == []
        assert len(stuck_writers()) == 1
    # It competes with the monitors, and with the writer that the thaw has woken.
    node.pinfold("gc", status=None)
    wait_until(lambda: not node.leftovers(), "the reports to be stored and delivered")
    assert sorted((r["job"], r["exit"]["code"]) for r in node.reports()) == [
        (1, 7), (2, 7), (3, 7), (4, None)]
    delivered = [json.loads(line) for path in target.rglob("*.jsonl") for line in path.open()]
    assert {r["run_id"] for r in delivered} == {r["run_id"] for r in node.reports()}


def test_the_writer_that_shares_its_supervisors_memory_is_left_behind_too(node):
    volume = freezable(node, "spool_dir")
    node.run("--job 1", "true")  # only a spool that has a line gets that kind of writer
    node.configure(disk_timeout="1s")
    with frozen(volume):
        run = node.spawn("run --job 2 --cores 4 -- sh -c", "exit 7", text=True,
                         stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert_names_the_spool(node, run.communicate(timeout=120)[1])
        assert run.returncode == 7
        node.start("3.1", "--cores 4")
    node.finish("3.1")
    wait_until(lambda: not node.leftovers(), "the monitor's Finish")
    assert sorted(r["job"] for r in node.reports()) == [1, 2, 3]


def test_a_supervisor_that_is_killed_while_it_waits_leaves_no_second_writer(node):
    volume = freezable(node, "spool_dir")
    node.run("--job 1", "true")
    node.configure(disk_timeout="1h")
    with frozen(volume):
        run = node.spawn("run --job 2 --cores 4 -- true")
        wait_until(stuck_writers, "the writer to wait")
        run.kill()
        run.wait()
        node.configure(disk_timeout="1s")
        assert_names_the_spool(node, node.refuses("gc"))
        node.start("3.1", "--cores 4")
    node.finish("3.1")
    wait_until(lambda: not node.leftovers(), "the monitor's Finish")
    assert sorted(r["job"] for r in node.reports()) == [1, 2, 3]


def length_of_lock(file):
    """Of the lock that another process has on the first byte, or 0."""
    asked = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 1, 0)
    kind, _, _, length, _ = struct.unpack("hhqqi4x", fcntl.fcntl(file, fcntl.F_GETLK, asked))
    return 0 if kind == fcntl.F_UNLCK else length


def test_a_report_that_waits_on_a_frozen_spool_has_one_deliverer(node):
    def deliverers():
        return [pid for pid in kernel.pids()
                if f"--spool-dir\0{node.spool_dir}\0" in kernel.proc_file(pid, "cmdline")]

    volume = freezable(node, "spool_dir")
    target = node.scratch / "delivered"
    target.mkdir()
    node.configure(delivery={"directory": str(target)})
    node.run("--job 1", "true")
    wait_until(lambda: not node.leftovers(), "the first delivery")
    node.pinfold(f"deliver {node.spool_dir}/reports.jsonl", status=-signal.SIGKILL,
                 env=fault("kill", "create", "*/delivery/lock"))
    with open(node.spool_dir / "delivery/lock") as roles, frozen(volume):
        node.pinfold("gc")
        wait_until(lambda: length_of_lock(roles), "a deliverer to take its role")
        node.pinfold("gc")
        assert len(deliverers()) == 1
    wait_until(lambda: not node.leftovers(), "the second delivery")
    assert not any((node.spool_dir / "delivery/waiting").iterdir())


def test_a_writers_time_in_the_queue_does_not_count_as_a_hang(node):
    """The length of the lock is the second of uptime since which its holder has had its turn."""
    def uptime():
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def has_waiter(file):
        return any("->" in line and f":{os.fstat(file.fileno()).st_ino} " in line
                   for line in Path("/proc/locks").read_text().splitlines())

    node.run("--job 1", "true")
    node.configure(disk_timeout="1h")
    with (open(node.state_dir / "spool-lock", "r+") as turn,
          open(node.spool_dir / "reports.jsonl") as spool):
        fcntl.flock(spool, fcntl.LOCK_EX)  # so that the writer keeps its turn
        fcntl.lockf(turn, fcntl.LOCK_EX, int(uptime()))
        run = node.spawn("run --job 2 -- true")
        wait_until(lambda: has_waiter(turn), "the writer to queue")
        later = uptime() + 1
        wait_until(lambda: uptime() > later)
        fcntl.lockf(turn, fcntl.LOCK_UN)
        wait_until(lambda: length_of_lock(turn) >= later, "the turn to be dated anew")
    run.ends()
    assert [r["job"] for r in node.reports()] == [1, 2]
