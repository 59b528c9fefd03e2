"""Outcomes, efficiency and advice, from made-up reports and from jobs without a scheduler."""

import csv
import io
import json
import time

import pytest

from harness import MEMORY, MIB, boots
from harness.reports import GIB, made_up
from harness.terminal import Terminal

pytestmark = boots("host")

KILLED = {"exit": {"code": None, "signal": 9, "reason": "signaled"}}
LOST_A_WORKER = {"memory__oom_kills": 1, "memory__limit_exceeded": True}
SERIAL = {"cpu__user_seconds": 2800, "peak_busy_cpus": 1.02}
LITTLE = {"memory__needed_bytes": GIB}
WATCHED_OVER = {"watch": {"effects": ["oom_kill"]}, "memory__needed_bytes": 19 * GIB}


def under(scheduler, *options, **more):
    """4 CPUs and 8 GiB. An option is a name, and its number of CPUs or None."""
    asked = {"cpus": 4, "memory_bytes": 8 * GIB, "time_limit_seconds": None, "memory_options": [
        {"name": name, "bytes": 8 * GIB, "cpus": cpus} for name, cpus in options]}
    return {"origin": {"scheduler": scheduler, "id": "42"}, "requested": asked | more,
            "memory__needed_bytes": 6 * GIB}


SLOTS = under("gridengine", ("h_rss", 4), parallel_environment="smp")
VMEM = under("gridengine", ("h_vmem", 4), parallel_environment="smp")
PER_CPU = under("slurm", ("mem-per-cpu", 4), cpus_per_task=4)


@pytest.mark.parametrize("changes, advice", [
    (SLOTS | LITTLE, ["asked for 8 GiB, needed 1 GiB: ask for -l h_rss=384M"]),
    (PER_CPU | LITTLE, ["ask for --mem-per-cpu=384M"]),
    (under("slurm") | LITTLE, ["ask for --mem=2G"]),
    (under("local") | LITTLE, ["ask for --mem 2G"]),
    (under("slurm") | LITTLE | {"memory__needed_doubt": "few_samples"}, ["needed at most 1 GiB"]),
    (under("slurm") | LITTLE | {"memory__needed_doubt": "pressure"}, []),
    (under("slurm") | LITTLE | {"outcome": "cancelled"}, []),
    (VMEM | LITTLE, ["lower h_vmem only in steps"]),
    (VMEM | {"exit__code": 1}, ["8 GiB of address space, used or not: if one could not get memory, "
                                "ask for -l h_vmem=4G"]),
    (SLOTS | WATCHED_OVER, ["asked for 8 GiB, needed 19 GiB: ask for -l h_rss=6G"]),
    (SLOTS | WATCHED_OVER | SERIAL, ["-l h_rss=6G", "smp 1, and in that case for -l h_rss=23G"]),
    (SLOTS | LOST_A_WORKER, ["ran out: ask for -l h_rss=4G"]),
    (SLOTS | KILLED | {"outcome": "oom"}, ["ran out: ask for -l h_rss=4G"]),
    (SLOTS | SERIAL, ["had 4 slots, kept 1.0 busy, as a serial program does: ask for -pe smp 1, "
                      "and in that case for -l h_rss=8G"]),
    (PER_CPU | SERIAL | LITTLE, ["--mem-per-cpu=384M", "ask for --cpus-per-task=1, and in that "
                                                       "case for --mem-per-cpu=2G"]),
    (under("slurm", cpus_per_task=1) | SERIAL, ["ask for --ntasks=1"]),
    (under("slurm", cpus=1) | SERIAL, []),
    (under("slurm") | SERIAL | {"peak_busy_cpus": 4}, []),
    (under("slurm", ("mem-per-cpu", 4), has_smaller_steps=True) | LITTLE, ["its largest step"]),
    (under("gridengine", ("h_data", 4)) | LITTLE, ["lower h_data only in steps"]),
    (under("slurm") | SERIAL | {"suspended_seconds": 2600}, []),
    (under("slurm", time_limit_seconds=86400), ["took 1 h 0 min: ask for --time=2:00:00"]),
    (under("slurm", time_limit_seconds=10000), []),
    (under("slurm", time_limit_seconds=3600) | LITTLE | SERIAL | {"outcome": "timeout"},
     ["ran out of time: ask for --time=2:00:00"]),
    (SLOTS | KILLED | {"outcome": "timeout", "wall_seconds": 3601.5}, ["-l h_rt=2:00:00"]),
    ({"cpu__user_seconds": 1000, "grant__floats": True,
      "pressure__cpu": {"some_seconds": 1800, "full_seconds": 1800}},
     ["for a CPU that other work was using: ask for cores of its own"]),
])
def test_advice_is_in_the_schedulers_words(show, changes, advice):
    given = show("--job 42", made_up(**changes)).partition("Advice")[2].splitlines()
    assert len(given) == len(advice) and all(map(str.__contains__, given, advice)), given


def test_tables_filters_and_sums_go_by_the_outcome(show):
    reports = [made_up(1), made_up(2, **LOST_A_WORKER), made_up(3, outcome="cancelled"),
               made_up(4, outcome="timeout", **KILLED), made_up(5, outcome="of a later release")]
    rows = list(csv.DictReader(io.StringIO(show("--csv", *reports))))
    outcomes = ["ok", "oom", "cancelled", "timeout", "ok"]
    assert [row["outcome"] for row in rows] == outcomes
    assert all(word in line for word, line in zip(outcomes, show("", *reports).splitlines()[1:]))
    for word, jobs in {"ok": [1, 5], "oom": [2], "cancelled": [3], "timeout": [4],
                       "failed": [2, 3, 4], "exited": [1, 2, 3, 5]}.items():
        found = show(f"--json --outcome {word}", *reports).splitlines()
        assert [json.loads(line)["job"] for line in found] == jobs
    total = json.loads(show("--json --sum user", *reports))
    assert [total[key] for key in ("failed", "oom", "cancelled", "timeout", "lost")] == [
        3, 1, 1, 1, 0]


@pytest.mark.parametrize("leader, other, headline", [
    ({}, LOST_A_WORKER, "ran out of memory, and exited with status 0"),
    ({"exit__code": 3}, KILLED | {"outcome": "cancelled"}, "42.1 exited with status 3"),
    (KILLED | {"outcome": "cancelled"}, KILLED, "was cancelled"),
    (KILLED | {"outcome": "cancelled"}, {"exit__reason": "lost"}, "lost"),
])
def test_the_outcome_of_two_hosts(show, leader, other, headline):
    def on(host, leads, changes):
        origin = {"scheduler": "slurm", "id": "42", "attempt": 1, "host_count": 2, "leads": leads}
        return made_up(host=host, origin=origin, **changes)
    assert headline in show("--job 42", on("a", True, leader), on("b", False, other)).split("\n")[0]


def test_an_oom_kill_on_a_small_host_takes_no_memory_from_a_large_one(show):
    def on(host, leads, changes):
        origin = {"scheduler": "slurm", "id": "42", "attempt": 1, "host_count": 2, "leads": leads}
        return made_up(host=host, **changes | {"origin": origin})
    small = on("b", False, LOST_A_WORKER | {"grant__memory_bytes": 2 * GIB})
    assert "ask for --mem-per-cpu=4G" in show("--job 42", on("a", True, PER_CPU), small)
    assert "ask for --mem=16G" in show("--job 42", on("a", True, {}), small)


@boots("v2", "v1")
def test_the_busiest_second_is_recorded(node):
    report = node.run("--cores 1", "sh", "-c", "burn 2000; sleep 3").report
    assert 0 < report["peak_busy_cpus"] <= 1.1


def test_waste_is_what_was_asked_for_and_not_used(show):
    def hours(**changes):
        total = json.loads(show("--json --sum user", made_up(**changes)))
        return [total[f"{key}_hours"] for key in ("core", "requested_cpu", "wasted_cpu")]
    assert hours() == [4, 4, 1]
    assert hours(grant__floats=True, **SLOTS) == [3, 4, 1]
    assert hours(**under("slurm", cpus=3)) == [4, 3, 0]
    assert hours(suspended_seconds=900) == [4, 3, 0]


@boots(*MEMORY)
def test_a_job_that_lost_a_worker_is_oom_however_it_then_ends(node):
    script = "use fill 100; echo $$; read -r _; exit 0"
    node.hold("run --mem 32M", "sh", "-c", script).release()
    killed = node.hold("run --job 7 --mem 32M", "sh", "-c", script)
    node.pinfold("kill --job 7")
    killed.ends(137)
    assert [report["outcome"] for report in node.reports()] == ["oom", "oom"]
    assert len(node.pinfold("report --json --outcome oom").out.splitlines()) == 2


@boots("v2", "v1")
def test_an_oom_kill_is_told_only_on_a_terminal_of_the_jobs_user(node, user):
    script = "use fill 100; sleep 6; echo done"
    for options, is_told in ([], True), (["--user", user], False):
        terminal = Terminal(node, node.programs / "pinfold", "run", "--quiet", "--mem", "32M",
                            *options, "--", "sh", "-c", script)
        assert ("ask for more with --mem" in terminal.expect("(?s).*done")[0]) == is_told
        terminal.program.ends()


@boots("v2")
def test_an_oom_kill_after_the_time_limit_is_not_the_cause(node):
    script = "trap 'use fill 100' TERM; sleep 999 & wait"
    node.configure(term_grace="60s")
    report = node.run("--mem 32M --time 3s", "sh", "-c", script, status=124).report
    assert (report["outcome"], report["memory"]["oom_kills"]) == ("timeout", 1)


@boots("v2", "v1")
def test_a_kill_is_a_cancel_and_a_suspension_is_recorded(node):
    job = node.hold("run --job 7 --cores 1 --mem 64M --time 2-00:00:00", "sh", "-c", "hold", "a b")
    before = time.monotonic()
    node.pinfold("suspend --job 7")
    time.sleep(1)
    node.pinfold("resume --job 7")
    longest = time.monotonic() - before
    node.pinfold("kill --job 7")
    job.ends(137)
    report = node.report()
    assert report["outcome"] == "cancelled" and 1 <= report["suspended_seconds"] <= longest
    assert report["requested"] == {"cpus": 1, "memory_bytes": 64 * MIB, "counts_cores": True,
                                   "time_limit_seconds": 2 * 86400}
    assert report["command"] == "sh -c hold 'a b'"
    assert "was suspended for" in node.pinfold("report --job 7").out


def test_two_fields_of_a_clock_are_refused(node):
    assert "0:4:00 for minutes, or 4:00:00 for hours" in node.refuses("run --time 4:00 -- true")


def test_the_need_of_a_job_that_ran_out_is_unknown(show):
    report = made_up(**SLOTS | LOST_A_WORKER | {
        "exit": {"code": None, "signal": 9, "reason": "oom"}})
    assert "unknown, but more than its limit" in show("--job 42", report)
    assert ">8 GiB" in show("", report)
