"""What a monitor does for a job that is busy at every sample. Its work is counted, not timed."""

import fcntl
import json
import subprocess
from pathlib import Path

import pytest

from harness import MEMORY, MIB, boots, fault, kernel, long_on, wait_until

pytestmark = boots(*MEMORY)

SETTLING_SAMPLES = 12
COUNTED_SAMPLES = 10


@long_on("hybrid")
@pytest.mark.parametrize("load, most_opened, most_made", [("wakes", 90, 2), ("forks", 500, 5)])
def test_the_samples_of_a_busy_job_open_and_make_few_files(node, load, most_opened, most_made):
    node.configure(sample_interval="300ms")
    job = node.spawn("run --job 1 --mem 200M --", "busy", load, stdin=subprocess.PIPE,
                     env=fault("0", "open,create"))
    job.lines()

    def samples():
        """The calls of each sample that found the job busy, since each of those lists it."""
        return job.err.split("/1.1/cgroup.procs\n")[1:-1]

    for count in (SETTLING_SAMPLES, SETTLING_SAMPLES + COUNTED_SAMPLES):
        wait_until(lambda: len(samples()) >= count, "samples")
    calls = "".join(samples()[SETTLING_SAMPLES:][:COUNTED_SAMPLES])
    job.release()
    assert calls.count("struck open") <= most_opened
    assert calls.count("struck create") <= most_made
    assert "memory.stat" not in calls and "cpu.stat" not in calls


@boots("v2")
def test_a_job_that_keeps_forking_still_gets_its_new_processes_mapped(node):
    node.configure(sample_interval="100ms")
    job = node.hold("run --job 1", "sh", "-c", """
        while :; do sleep 0.1; done &
        echo $$; read -r _; hold; kill $!""", bufsize=0)
    path = Path(node.pinfold("pids 1 --path").out.strip())
    maps = set()

    def mapped():
        maps.add(text := path.read_text())
        return [process["pid"] for process in json.loads(text)["processes"]]

    wait_until(path.exists)
    wait_until(lambda: mapped() and len(maps) > 10, "more renewals than come in a row")
    job.stdin.write(b"\n")
    late = int(job.lines(2)[1])
    wait_until(lambda: late in mapped(), "the new process")
    job.release()


@boots("v2")
def test_samples_go_on_while_the_job_is_locked_and_their_peak_is_saved_afterwards(node):
    node.configure(sample_interval="50ms")
    job = node.hold("run --job 1", "sh", "-c", """
        echo $$; read -r _; head -1 | hold 60; echo freed; read -r _; exit 0""", bufsize=0)
    wait_until((node.state_dir / "live/1.1/recording").exists)

    def saved_peak():
        return node.progress("1.1")["usage"]["memory"]["peak_held_bytes"]

    with open(node.state_dir / "jobs/1.1") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        job.stdin.write(b"\n")
        job.lines(2)
        kernel.await_wakeups(job.pid)
        job.stdin.write(b"\n")
        job.lines(3)
        kernel.await_wakeups(job.pid)
        assert saved_peak() < 10 * MIB
    wait_until(lambda: saved_peak() >= 60 * MIB, "the peak to be saved")
    job.release()
    assert node.report()["memory"]["needed_bytes"] >= 60 * MIB


@boots("v2")
def test_the_first_line_of_a_recording_is_whole_and_recent_for_the_last_release(node):
    node.configure(sample_interval="100ms")
    job = node.hold("run --job 1", "sh", "-c", "echo $$; exec burn 999000")
    path = node.state_dir / "live/1.1/recording"
    first_lines = set()

    def has_been_added_to_and_replaced():
        lines = path.read_text().split("\n")[:-1]
        assert all(line.startswith("recording 1 ") for line in lines)
        saves = [json.loads(line.split(" ", 3)[3]) for line in lines]
        assert saves[0]["points_left_out"] == 0
        assert saves[-1]["tracks"]["until"] < 2 * saves[0]["tracks"]["until"]
        if len(lines) > 1:
            first_lines.add(lines[0])
        return len(first_lines) > 1

    wait_until(path.exists)
    wait_until(has_been_added_to_and_replaced, "saves")
    job.terminate()
    job.ends(143)
