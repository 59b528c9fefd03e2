"""Sums by several keys, jobs split between periods, costs and the top wasters."""

import csv
import io
import json
from datetime import datetime

import pytest

from harness import boots
from harness.reports import GIB, jsonl, made_up, on_gpu, slurm_task

pytestmark = boots("host")

FIELDS = ("reports,failed,unmeasured,core_hours,cpu_hours,idle_core_hours,gpu_hours,idle_gpu_hours,"
          "memory_gib_hours,idle_memory_gib_hours,requested_cpu_hours,wasted_cpu_hours,"
          "wasted_memory_gib_hours,oom,timeout,cancelled,lost")
RATES = """[rates]
currency = "EUR"
core_hour = 0.5
gpu_hour = 10
memory_gib_hour = 0.125
[rates.partition.cheap]
core_hour = 0
"""
LOST = {"exit": {"code": None, "signal": None, "reason": "lost"}}


@pytest.fixture
def show(node):
    def show(options, *reports, rates=""):
        (node.scratch / "in.jsonl").write_bytes(jsonl(*reports))
        (node.scratch / "rates.toml").write_text(rates)
        return node.pinfold(f"report --config rates.toml {options} in.jsonl").out
    return show


@pytest.fixture
def rows(show):
    def rows(options, fields, *reports, **more):
        lines = show(f"--json {options}", *reports, **more).splitlines()
        return [tuple(json.loads(line)[field] for field in fields.split()) for line in lines]
    return rows


def ran(start, end, **changes):
    """On 4 CPUs, of which 3 were busy."""
    first, last = datetime.fromisoformat(start), datetime.fromisoformat(end)
    wall = (last - first).total_seconds()
    return made_up(**{"started": f"{first:%FT%T}.000Z", "ended": f"{last:%FT%T}.000Z",
                      "wall_seconds": wall,
                      "cpu": {"user_seconds": 3 * wall, "system_seconds": 0}} | changes)


def test_sums_by_several_keys(show, rows):
    jobs = [made_up(labels={"project": "p", "queue": "q", "name": "x"}),
            made_up(labels={"project": "p", "partition": "q", "name": "y"}),
            made_up(labels={"project": 7}, user="bob", ended="2026-02-01T00:30:00+01:00"),
            ran("2026-02-01", "2026-02-01T02:00", labels={"name": "x"})]
    assert rows("--sum project,queue", "project queue reports", *jobs) == [
        (None, None, 2), ("p", "q", 2)]
    assert rows("--sum month,user", "month user core_hours", *jobs) == [
        ("2026-01", "ada", 8), ("2026-01", "bob", 4), ("2026-02", "ada", 8)]
    assert rows("--sum name --name x", "name core_hours", *jobs) == [("x", 12)]
    assert show("--sum user --csv", *jobs).startswith(f"user,{FIELDS}\n")
    assert show("--sum name,partition --csv", *jobs).startswith(f"name,queue,{FIELDS}\n")
    head, *_, last = show("--sum user,month", *jobs).splitlines()
    assert head.startswith("USER   MONTH    REPORTS") and last.index("4") == head.index("REPORTS")


def test_a_report_so_far_is_in_no_sum(rows):
    jobs = made_up(), made_up(running=True, user="bob", cpu__user_seconds=0)
    assert rows("--sum user", "user reports", *jobs) == [("ada", 1)]
    assert rows("--wasters", "user", *jobs) == []


def test_a_job_that_ends_on_1_december_can_be_split(rows):
    job = ran("2026-11-17T12:00", "2026-12-01T12:00")
    fields = "month reports core_hours cpu_hours cost"
    rates = "rates.core_hour = 2"
    assert rows("--sum month", fields, job, rates=rates) == [("2026-12", 1, 1344, 1008, 2688)]
    assert rows("--sum month --split", fields, job, rates=rates) == [
        ("2026-11", 0, 1296, 972, 2592), ("2026-12", 1, 48, 36, 96)]
    november = "--sum user --since 2026-11-01 --until 2026-12-01"
    assert rows(november, "core_hours", job) == []
    assert rows(f"{november} --split", "core_hours", job) == [(1296,)]


@pytest.mark.parametrize("key", ["user", "month"])
def test_periods_that_meet_count_each_hour_and_each_report_once(rows, key):
    jobs = [ran("2027-12-20", "2028-03-05"), ran("2028-01-31", "2028-02-01"),
            ran("2028-02-01", "2028-02-01"), ran("2028-02-01", "2028-02-10T06:00"),
            ran("2028-01-30", "2028-02-02", started=None), ran("2028-03-09", "2028-03-10"),
            ran("2028-01-31", "2028-02-20", wall_seconds=3600, **LOST),
            ran("2028-02-11", "2028-02-09", wall_seconds=3600, cpu__user_seconds=1)]
    periods = ["--until 2028-02-01", "--since 2028-02-01 --until 2028-02-10",
               "--since 2028-02-10 --until 2028-03-01", "--since 2028-03-01"]
    parts = [[sum(column) for column in zip(*rows(f"--sum {key} --split {period}",
                                                  "reports core_hours", *jobs))]
             for period in periods]
    day = 4 * 24
    assert parts == [[0, (43 + 1 + 2) * day + 4], [4, (9 + 9 + 1) * day + 4],
                     [2, 20 * day + 4 * 6], [2, (4 + 1) * day]]
    assert [tuple(map(sum, zip(*parts)))] == rows("--sum user", "reports core_hours", *jobs)


def test_costs_are_those_of_what_was_given(show, rows):
    jobs = [made_up(), made_up(user="bob", labels={"partition": "cheap"}, **on_gpu(1)),
            made_up(user="cy", grant__floats=True, grant__memory_bytes=None),
            made_up(user="di", wall_seconds=None)]
    assert rows("--sum user", "cost currency unpriced", *jobs, rates=RATES) == [
        (2 + 1, "EUR", 0), (10 + 1, "EUR", 0), (1.5, "EUR", 0), (None, "EUR", 1)]
    assert show("--sum user --csv", *jobs, rates=RATES).startswith(
        f"user,{FIELDS},cost,currency,unpriced\n")
    table = show("--sum user", *jobs, rates=RATES).splitlines()
    assert table[0].endswith("COST (EUR)") and table[5].endswith(" 15.50")
    assert "cost of 1 report is left out" in table[-1]
    assert rows("--sum user", "cost currency", *jobs[:2],
                rates="rates.queue.cheap.gpu_hour = '0.25'") == [(None, None), (0.25, None)]


@pytest.mark.parametrize("text, cause", [
    ("core_hour = -1", "2: core_hour: '-1' is not a price"), ("gpu_hour = nan", "not a price"),
    ('core_hour = "0,05"', "with a point"), ('core_hour = "$1"', "without a currency"),
    ("core_hour = inf", "not a price"), ("core_hour = 1e300", "not a price"),
    ("core_hour = true", "not text or a number"), ("cpu_hour = 1", "choose from core_hour"),
    ('currency = "EUR"', "no price is given"), ('currency = "\\u001b"', "name of a currency"),
    ('queue = "long"', "[rates.queue.NAME]"), ("partition.core_hour = 1", "[rates.partition.NAME]"),
    ("[rates.queue.a]", "no price is given"), ("queue.a.currency = 'x'", "unknown key"),
    ("queue.a.core_hour = 1\npartition.a.gpu_hour = 1", "keep one of them"),
])
def test_wrong_rates_are_refused(node, text, cause):
    (node.scratch / "rates.toml").write_text(f"[rates]\n{text}\n")
    assert cause in node.refuses("report --sum user --config rates.toml")


WASTERS = [
    slurm_task(1, user="cpu", busy=2), slurm_task(2, user="cpu", busy=1, seconds=7200),
    slurm_task(3, user="gpu", **on_gpu(25)), slurm_task(4, user="mem", needed=2 * GIB),
    slurm_task(5, user="fail", busy=0, outcome="timeout"),
    # None of these is a waster, however large.
    slurm_task(6, user="good", seconds=1e6, **on_gpu(80)), slurm_task(7, user="good", **LOST),
    slurm_task(8, user="good", outcome="cancelled"), slurm_task(9, user="good", **on_gpu(None))]


def test_each_waster_has_a_reason_and_a_job(show, rows):
    assert rows("--wasters", "user wasted given reason job finding", *WASTERS) == [
        ("gpu", 12, 22, "idle_gpus", "4_3", "left 1 GPU 75% idle for 1 h 0 min"),
        ("cpu", 8, 18, "idle_cpus", "4_2", "kept 1.0 of 4 CPUs busy for 2 h 0 min"),
        ("fail", 6, 6, "failed_runs", "4_5", "ran out of time after 1 h 0 min on 4 CPUs"),
        ("mem", 1.5, 6, "unused_memory", "4_4", "needed 2 GiB of 8 GiB for 1 h 0 min")]
    head, first, second, rule = show("--wasters 2", *WASTERS).splitlines()
    assert "WASTED (core-hours)" in head and "A GPU counts as 16 cores" in rule
    assert first.split()[:6] == "gpu 12.0 55% idle GPUs 4_3".split() and second.startswith("cpu")
    assert show("--wasters", *WASTERS[5:]) == "No waste was found in 4 reports.\n"


def test_wasters_follow_the_rates_the_keys_and_the_periods(show, rows):
    assert rows("--wasters=1", "user wasted unit", *WASTERS,
                rates="[rates]\ncurrency = 'SU'\nmemory_gib_hour = 2") == [("fail", 16, "SU")]
    [row] = csv.DictReader(io.StringIO(show("--wasters --sum name,host --csv", *WASTERS)))
    assert [row[name] for name in ("name", "host", "wasted", "idle_cpus", "failed_runs")] == [
        "align", "node1", "27.5", "8", "6"]
    assert rows("--wasters --split --until 2026-01-05T09:15", "wasted", WASTERS[2]) == [(3,)]


def test_wasters_say_which_reports_have_no_price(show):
    rates = "[rates.queue.long]\ncore_hour = 1"
    priced = slurm_task(20, busy=0, labels={"queue": "long"})
    for reports in WASTERS[:2], [*WASTERS[:2], priced]:
        assert "The cost of 2 reports is left out" in show("--wasters", *reports, rates=rates)


@pytest.mark.parametrize("options", ["--wasters", "--sum name,queue,project", "--wasters --csv"])
def test_names_in_sums_cannot_drive_a_terminal(show, options):
    text = "=a\x1b[2J\nb\x9b\u202e"
    out = show(options, slurm_task(1, busy=0, user=text, origin__id=text,
                                   labels=dict.fromkeys(("name", "queue", "project"), text)))
    assert "=a" in out and not set(out) & set("\x1b\x9b\u202e")
    assert "\nb" not in out and ",=" not in out


@pytest.mark.parametrize("options, cause", [
    ("--sum user,colour", "choose from user, account, host, project, queue, name, month"),
    ("--sum user,user", "named twice"), ("--sum user,", "cannot sum by ''"),
    ("--split", "needs --sum"), ("--wasters 0", "not a count"), ("--wasters -3", "not a count"),
    ("--wasters=many", "not a count"), ("--table --json", "exclude"), ("--name=", "empty"),
])
def test_a_wrong_sum_is_refused(node, options, cause):
    assert cause in node.refuses(f"report {options}")
