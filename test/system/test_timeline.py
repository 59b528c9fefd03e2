"""The flight recorder: a report's timeline, programs and OOM victims."""

import json
import os
import signal
import subprocess
from datetime import datetime

import pytest

from harness import MEMORY, MIB, alive, boots, pages, wait_until
from harness.gpus import CARD_A, GIB, HOLD, Gpus

pytestmark = boots(*MEMORY)

CURVES = {"cpus", "held_bytes", "read_bytes_per_second", "write_bytes_per_second",
          "cpu_stall_percent", "memory_stall_percent", "io_stall_percent"}


def so_far(node, job, condition):
    """Waits until the report of the running job meets the condition."""
    def look():
        report = json.loads(node.pinfold(f"report --json --job {job}").out)
        return report["running"] and condition(report) and report
    return wait_until(look, f"a sample of job {job}")


def held_points(report, least):
    return sum(1 for size in report["timeline"]["held_bytes"] or [] if size and size >= least)


def program(report, name):
    [found] = [one for one in report["programs"] if one["name"] == name]
    return found


def largest_program(report):
    return max((one["peak_held_bytes"] for one in report["programs"]), default=0)


def during(timeline, curve, start, end):
    """The values of the points that lie wholly in that time."""
    step = timeline["interval_seconds"]
    values = [value for i, value in enumerate(timeline[curve])
              if start <= i * step and (i + 1) * step <= end]
    assert values, f"no point lies between {start} and {end}"
    return values


def test_three_phases_show_at_their_times_and_heights(node):
    node.configure(sample_interval="200ms")
    job = node.spawn("run --job 1 --cores 1 --mem 200M --", "sh", "-c", """
        mark() { date +%s.%N; }
        mark; burn 3000; mark; head -1 | hold 100 >/dev/null; mark; sleep 4; mark""",
                     stdin=subprocess.PIPE)
    job.lines(2)
    so_far(node, 1, lambda report: held_points(report, 100 * MIB) >= 4)
    marks = job.release().lines(4)
    report = node.report()
    start = datetime.fromisoformat(report["started"]).timestamp()
    computing, spike, sleeping, end = (float(mark) - start for mark in marks)
    timeline = report["timeline"]
    step, points = timeline["interval_seconds"], len(timeline["cpus"])
    assert (points - 1) * step < report["wall_seconds"] <= points * step
    assert {len(timeline[name]) for name in CURVES if timeline[name]} == {points}
    assert node.layout != "v2" or all(timeline[name] for name in CURVES)

    busy = during(timeline, "cpus", computing, spike)
    assert sum(busy) / len(busy) == pytest.approx(3 / (spike - computing), abs=0.25)
    assert max(during(timeline, "held_bytes", computing + 1.5, spike)) < 10 * MIB
    peak = max(filter(None, timeline["held_bytes"]))  # null until the first sample
    assert 100 * MIB <= peak <= 110 * MIB and peak == report["memory"]["peak_held_bytes"]
    assert max(during(timeline, "cpus", sleeping + 1.5, end - 0.7)) < 0.2
    assert max(during(timeline, "held_bytes", sleeping + 1.5, end)) < 10 * MIB

    burn, hold = program(report, "burn"), program(report, "hold")
    assert burn["count"] == 1 and 2 < burn["cpu_seconds"] < 3.5
    assert 95 * MIB <= hold["peak_held_bytes"] <= 110 * MIB
    assert spike <= hold["peak_at_seconds"] <= sleeping
    assert "running" not in report
    assert (node.spool_dir / "reports.jsonl").stat().st_size < 8192

    node.pinfold("report --job 1 --html page.html")
    drawn = pages.terminal_plots(node.pinfold("report --job 1", env=pages.UTF8).out)
    margin = 2 * step + report["wall_seconds"] / 20
    for plots in ({title: lines.get("") for title, lines in drawn.items()},
                  pages.svg_plots((node.scratch / "page.html").read_text())):
        when, height = max(plots["Memory held"], key=lambda point: point[1])
        assert spike - margin <= when <= sleeping + margin and 95 * MIB <= height <= 115 * MIB
        assert max(pages.during(plots["CPUs busy"], computing, spike)) > 0.5
        assert max(pages.during(plots["CPUs busy"], end - 2, end - 1)) < 0.2
        assert max(pages.during(plots["Memory held"], end - 2, end - 1)) < 10 * MIB


@boots("v2")
def test_io_after_a_long_sleep_is_not_spread_over_that_sleep(node, disk):
    node.configure(sample_interval="20ms")
    report = node.run("", "sh", "-c", f"""date +%s.%N >slept; sleep 6
        dd if=/dev/zero of={disk}/io bs=1M count=8 oflag=direct; sleep 1""").report
    began = datetime.fromisoformat(report["started"]).timestamp()
    slept = float((node.scratch / "slept").read_text()) - began
    timeline = report["timeline"]
    assert max(during(timeline, "write_bytes_per_second", slept + 1.5, slept + 3)) == 0
    assert max(timeline["write_bytes_per_second"]) > MIB


def test_the_shortest_job_has_a_timeline(node):
    assert len(node.run("", "true").report["timeline"]["cpus"]) >= 1


def kill_supervisor_after_a_sample(node):
    node.configure(sample_interval="100ms")
    job = node.hold("run --job 1", "hold", "60")
    so_far(node, 1, lambda report: largest_program(report) >= 55 * MIB)
    job.kill()
    job.wait()


def test_the_timeline_survives_a_killed_supervisor(node):
    kill_supervisor_after_a_sample(node)
    node.pinfold("gc")
    report = node.report()
    assert report["outcome"] == "lost" and held_points(report, 55 * MIB) > 0
    assert program(report, "hold")["peak_held_bytes"] >= 55 * MIB


@boots("v2")
def test_a_new_monitor_goes_on_and_counts_nothing_twice(node):
    node.configure(sample_interval="100ms")
    node.start(1)
    task = node.hold("join --job 1", "hold", "60")
    before = so_far(node, 1, lambda report: largest_program(report) >= 55 * MIB)
    monitor, _ = node.progress("1.1")["monitor"]
    os.kill(monitor, signal.SIGKILL)
    wait_until(lambda: not alive(monitor))
    node.pinfold("gc")
    other = node.hold("join --job 1", "hold", "30")
    so_far(node, 1, lambda report: program(report, "hold")["peak_held_bytes"] >= 85 * MIB)
    task.release()
    other.release()
    report = node.finish("1.1")
    assert program(report, "hold")["count"] == 2
    assert program(report, "hold")["cpu_seconds"] <= sum(report["cpu"].values())
    assert report["timeline"]["interval_seconds"] >= before["timeline"]["interval_seconds"]


@boots("v2")
def test_a_damaged_recording_costs_only_the_past(node):
    node.configure(sample_interval="100ms")
    job = node.hold("run --job 1")
    recording = node.state_dir / "live/1.1/recording"
    wait_until(recording.exists)
    job.kill()
    job.wait()
    recording.write_text(recording.read_text().splitlines()[0][:-20] + "\n")
    node.pinfold("gc")
    assert node.report()["programs"] == [] and node.report()["timeline"]["cpus"]


@boots("v2")
def test_a_save_that_is_cut_short_costs_only_itself(node):
    kill_supervisor_after_a_sample(node)
    recording = node.state_dir / "live/1.1/recording"
    saves = recording.read_text()
    recording.write_text(saves + saves.splitlines()[-1][:-20])
    node.pinfold("gc")
    assert largest_program(node.report()) >= 55 * MIB and held_points(node.report(), 55 * MIB) > 0


@pytest.mark.parametrize("interval", ["100ms", "1h"])
def test_an_oom_names_its_victim_and_its_time(node, interval):
    node.configure(sample_interval=interval)
    name = f"glutton-{interval}"
    done = node.run("--job 1 --mem 50M", "sh", "-c", f"""
        ln -s $(command -v hold) {name}; sleep 1; date +%s.%N; ./{name} 200""", status=137)
    [victim] = done.report["memory"]["oom_victims"]
    assert victim["name"] == name and 30 * MIB < victim["held_bytes"] <= 50 * MIB
    began = float(done.out) - datetime.fromisoformat(done.report["started"]).timestamp()
    assert began < victim["at_seconds"] <= done.report["wall_seconds"]


@boots("v2")
def test_each_gpu_has_its_curves(node):
    gpus = Gpus(node, CARD_A)
    node.configure(sample_interval="300ms")
    job = node.hold("run --job 1 --gpus 1", *HOLD)

    def await_load(percent, size):
        gpus.play(CARD_A, f"busy {percent}", f"compute {job.task} {size}",
                  f"sample {job.task} {percent}")

        def points(report):
            curves = report["timeline"].get("gpus", {}).get("GPU-a", {})
            return (curves.get("utilization_percent") or []).count(percent)
        so_far(node, 1, lambda report: points(report) >= 3)  # the last one is not complete
    await_load(80, 3 * GIB)
    await_load(10, GIB)
    job.release()
    curves = node.report()["timeline"]["gpus"]["GPU-a"]
    use, sizes = curves["utilization_percent"], curves["memory_bytes"]
    assert len(use) == len(sizes) == len(node.report()["timeline"]["cpus"])
    assert max(filter(None, use)) > 50 and max(filter(None, sizes)) == 3 * GIB
    assert GIB in sizes[sizes.index(3 * GIB):]  # the last point can be from after the task's end
