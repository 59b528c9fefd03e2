"""What `pinfold report` says of jobs: pages, advice, lists and sums."""

import csv
import io
import json
import os
import pty
import re

import pytest

from harness import boots
from harness.reports import GIB, made_up, on_gpu

pytestmark = boots("host")

OOM = {"exit": {"code": None, "signal": 9, "reason": "oom"}, "memory__oom_kills": 1,
       "memory__limit_exceeded": True}
ROGUE = {"rogues__count": 1,
         "rogues__processes": [{"pid": 911, "ns_pids": [911], "command": "sleep 999"}]}


def at(start, end):
    return {"started": f"2026-01-05T{start}:00.000Z", "ended": f"2026-01-05T{end}:00.000Z"}


def test_a_page_sets_use_against_the_grant(show):
    report = made_up(memory__peak_by_node={"0": 3 * GIB, "1": GIB}, **ROGUE, **on_gpu(50),
                     pressure__io__some_seconds=360)
    page = " ".join(show("--job 42", report, made_up(43)).split())
    for text in ("Job 42.1 exited with status 0 after 1 h",
                 "CPU [###############.....] 75% 3.0 of 4 CPUs busy (0-3)",
                 "Memory [###############.....] 75% held 6 GiB of 8 GiB; 7 GiB with page cache",
                 "75% of its memory on its node 0 (3 GiB on 0, 1 GiB on 1)",
                 "GPU [##########..........] 50% GPU-5bfd, held 2 GiB",
                 "10% for I/O", "killed 1 leftover process: 911 (sleep 999)"):
        assert text in page
    assert page.count("GPU-5bfd") == 1


def test_a_page_does_not_show_the_unknown_as_nothing(show):
    page = show("--job 42", made_up(wall_seconds=None, memory__peak_held_bytes=None,
                                    memory__peak_by_node=None, grant__devices=["GPU-1"]))
    assert page.count("not measured") == 3 and "0%" not in page and "Advice" not in page


def test_a_page_calls_only_a_gpu_a_gpu(show):
    report = made_up(**on_gpu(None) | {"grant__devices": ["/dev/fpga0"]})
    report["devices"][0]["id"] = "/dev/fpga0"
    [line] = [line for line in show("--job 42", report).splitlines() if "fpga0" in line]
    assert line.split()[0] == "Device"


SMALL = {"grant__memory_bytes": 64 * GIB, "memory__peak_held_bytes": int(3.1 * GIB)}


@pytest.mark.parametrize("changes, advice", [
    ({}, None),
    (SMALL | {"memory__needed_bytes": 3 * GIB}, "asked for 64 GiB, needed 3 GiB: ask for 4 GiB"),
    (SMALL, "asked for 64 GiB, needed at most 7 GiB: ask for 9 GiB"),
    (SMALL | {"memory__peak_swap_bytes": GIB}, "needed at most 8 GiB: ask for 10 GiB"),
    (SMALL | {"exit__code": 1}, None),
    (SMALL | {"pressure__memory__some_seconds": 1800}, "waited 50% of the time for memory"),
    (OOM, "asked for 8 GiB and ran out: ask for 16 GiB"),
    (SMALL | {"memory__oom_kills": 1}, "memory ran out outside the job"),
    ({"exit": {"code": None, "signal": 15, "reason": "timeout"}}, "ran out of time"),
    ({"cpu__user_seconds": 2800}, "had 4 hardware threads, kept 1.0 busy: ask for 1 hardware"),
    ({"cpu__user_seconds": 2800, "grant__floats": True}, None),
    ({"pressure__cpu__some_seconds": 1800}, "waited 50% of the time for a CPU"),
    (on_gpu(0, peak=0), "never used 1 GPU"),
    (on_gpu(5), "kept 1 GPU under 15% busy"),
    (on_gpu(None), None),
    (on_gpu(5, share_bytes=GIB, over_share=True), "1 GiB of a GPU, held 2 GiB: ask for 3 GiB"),
    (ROGUE, "left processes running"),
])
def test_advice(show, changes, advice):
    given = show("--job 42", made_up(**changes)).partition("Advice")[2].splitlines()
    assert [advice in line for line in given] == [True] if advice else not given


def test_hosts_are_joined_and_runs_kept_apart(show):
    killed = {"exit": {"code": None, "signal": 9, "reason": "signaled"}}
    first, second = show(
        "--job 42", made_up(host="b", **at("11:01", "12:00")), made_up(host="a", **killed),
        made_up(host="a", **at("11:00", "12:00")), made_up(host="b", **OOM)).split("\nJob")
    assert "run 1 of 2, ran out of its memory" in first and "16 GiB on each host" in first
    assert "run 2 of 2, exited with status 0" in second
    assert "6.0 of 8 CPUs busy" in second and "held 12 GiB of 16 GiB" in second


def test_a_run_found_lost_late_is_not_joined_to_the_next(show):
    lost = made_up(exit={"code": None, "signal": None, "reason": "lost"}, **at("09:00", "15:00"))
    page = show("--job 42", lost, made_up(host="node2", **at("10:00", "11:00")))
    assert "run 1 of 2, lost" in page and "run 2 of 2, exited" in page


EARLY, LATE, LATER = at("09:00", "10:00"), at("11:00", "12:00"), at("11:30", "12:30")


def part(host, times=EARLY, scheduler="slurm", user="ada", **origin):
    """One host's report of job 42. Without a scheduler, it is that of an earlier release."""
    known = {"scheduler": scheduler, "cluster": None, "id": "42", "attempt": None,
             "host_count": None} | origin
    return made_up(host=host, user=user, **times, **({"origin": known} if scheduler else {}))


# Each page is given by its hosts, and by its place among its job's runs if there are several.
ORIGINS = {
    "one pid on two hosts": ([part(h, scheduler="local", host_count=1) for h in "ab"], "a, b"),
    "one pid twice on a host": ([part("a", t, "local") for t in (EARLY, LATE)], "a, a"),
    "a local job beside an old report": ([part("a", EARLY, None), part("b", EARLY, "local")],
                                         "a, b"),
    "two schedulers": ([part("a"), part("b", scheduler="gridengine")], "a, b"),
    "two ids": ([part("a", attempt=1), part("b", id="40_2", attempt=1)], "a, b"),
    "a node that could not ask for the id": ([part("a"), part("b", id="40_2", attempt=1)], "ab"),
    "two clusters, interleaved": ([part(h, cluster=c) for h, c in zip("abcd", "xyxy")], "ac, bd"),
    "a null cluster": ([part("a", cluster="x"), part("b"), part("c", cluster="y")], "ab, c"),
    "all hosts are there": ([part("a"), part("b", host_count=2), part("c")], "ab 1/2, c 2/2"),
    "one host was given": ([part("a"), part("b", host_count=1)], "a 1/2, b 2/2"),
    "steps one after another": ([part("b", attempt=1), part("a", LATE, attempt=1)], "ba"),
    "attempts that overlap": ([part(h, attempt=n) for h, n in zip("abcd", (1, 2, 1, 2))],
                              "ac 1/2, bd 2/2"),
    "a reused id": ([part("a", attempt=1), part("b", LATE, attempt=1), part("a", LATER, attempt=1)],
                    "a, ba"),
    "unknown attempts": ([part("a", attempt=1), part("b"), part("c", LATE), part("d", LATER)],
                         "ab 1/2, cd 2/2"),
    "an upgrade under the job": ([part("a", EARLY, None), part("b", attempt=1, host_count=2)],
                                 "ab"),
    "an upgrade between runs": ([part("a", EARLY, None), part("b", LATE, attempt=2)],
                                "a 1/2, b 2/2"),
    "old reports of two users": ([part(h, EARLY, None, u) for h, u in zip("abc", "xyx")], "ac, b"),
    "null and unknown members": ([made_up(host="a", origin=None), part("b", new={"x": 1})], "ab"),
}


@pytest.mark.parametrize("case", ORIGINS)
def test_reports_are_joined_by_their_origin(show, case):
    reports, expected = ORIGINS[case]
    found = []
    for page in show("--job 42", *reversed(reports)).split("\nJob"):
        hosts = "".join(re.findall(r"^  (\w) +run ", page, re.MULTILINE))
        place = re.search(r", run (\d) of (\d),", page)
        found.append(f"{hosts} {place[1]}/{place[2]}" if place else hosts)
    assert ", ".join(found) == expected


def test_an_array_job_can_be_a_table(show):
    tasks = [made_up(task=task) for task in range(1, 21)]
    assert len(show("--job 42 --table", *tasks).splitlines()) == 21
    assert show("--job 42.7", *tasks).startswith("Job 42.7 exited")
    assert show("--job 41 --json", *tasks, status=1) == ""


def test_a_long_table_keeps_its_columns(show):
    head, *rows = show("", made_up(10**9), *map(made_up, range(4500))).splitlines()
    assert len(rows) == 4501 and {row.index("ada") for row in rows} == {head.index("USER")}


def test_columns_line_up_behind_wide_and_combining_characters(show):
    users = "abcd", "\u5c71\u7530", "rene\u0301"
    _, *rows = show("", *(made_up(1, user=user, run_id=user) for user in users)).splitlines()
    assert len({row.replace(user, "") for row, user in zip(rows, users)}) == 1


JOBS = [made_up(1, labels={"account": "physics"}, **on_gpu(25)),
        made_up(2, user="bob", uid=4200, exit__code=3, **at("10:00", "11:00")),
        made_up(3, host="node2", **OOM, **at("11:00", "12:00"), grant__floats=True,
                grant__devices=["/dev/fpga0"]),
        made_up(4, user=None, uid=None, started=None, wall_seconds=None,
                exit={"code": None, "signal": None, "reason": "lost"})]


@pytest.mark.parametrize("options, jobs", [
    ("", [1, 2, 3, 4]), ("--user bob", [2]), ("--user 4100", [1, 3]), ("--host node2", [3]),
    ("--account physics", [1]), ("--outcome ok", [1]), ("--outcome failed", [2, 3, 4]),
    ("--outcome oom,lost", [3, 4]), ("--user ada --user bob --outcome exited", [1, 2]),
    ("--since 2026-01-05T11:00", [2, 3]), ("--until 2026-01-05T11:00:00.000Z", [1, 4]),
    ("--since 2026-01-05T13:00+01:00 --until 2026-01-06", [3]), ("--until 36500d", []),
])
def test_filters(show, options, jobs):
    found = [json.loads(line) for line in show(f"--json {options}", *JOBS).splitlines()]
    assert found == [JOBS[job - 1] for job in jobs]


@pytest.mark.parametrize("options, cause", [
    ("--since 01/02/2026", "not a time"), ("--since 2026", "not a time"),
    ("--since 2026-02-30", "not a time"), ("--since 1d --until 2d", "not before"),
    ("--outcome bad", "invalid outcome"), ("--sum colour", "cannot sum by"),
    ("--user a,,b", "empty"), ("--json --csv", "exclude"), ("--job x", "not a job id"),
    ("nowhere", "cannot read nowhere"), ("42.1", "write --job 42.1"),
])
def test_a_wrong_question_is_refused(node, options, cause):
    assert cause in node.refuses(f"report {options}")


def test_sums(show):
    nobody, ada, bob = map(json.loads, show("--sum user --json", *JOBS, *JOBS).splitlines())
    assert ada == {"schema": 1, "user": "ada", "reports": 2, "failed": 1, "unmeasured": 0,
                   "core_hours": 4 + 3, "cpu_hours": 6, "idle_core_hours": 1, "gpu_hours": 1,
                   "idle_gpu_hours": 0.75, "memory_gib_hours": 16, "idle_memory_gib_hours": 4,
                   "requested_cpu_hours": 7, "wasted_cpu_hours": 1, "wasted_memory_gib_hours": 4,
                   "oom": 1, "timeout": 0, "cancelled": 0, "lost": 0}
    assert (bob["core_hours"], bob["gpu_hours"]) == (4, 0)
    assert (nobody["user"], nobody["core_hours"], nobody["unmeasured"]) == (None, None, 1)

    rows = csv.DictReader(io.StringIO(show("--sum account --csv", *JOBS)))
    assert {row["account"]: row["core_hours"] for row in rows} == {"": "7", "physics": "4"}
    table = show("--sum host", *JOBS).splitlines()
    assert table[3].split() == "(all) 4 3 11.0 11.0 18% 1.0 75% 24.0 25%".split()
    assert "1 report are unknown" in table[4]


@pytest.mark.parametrize("text, cell", [
    ("=1+1", "'=1+1"), ("+1", "'+1"), ("-1", "'-1"), ("@x", "'@x"), (" =1", "' =1"),
    ("\t=1", "\\t=1"), ('a,"b"', 'a,"b"'), ("a;=1", "a;=1"), ("a\r\n=1", "a\\x0d\\n=1"),
])
def test_names_stay_text_in_csv(show, text, cell):
    out = show("--csv", made_up(command=text, user=text, labels={"name": text, "account": text}))
    [row] = csv.DictReader(io.StringIO(out))
    assert [row[name] for name in ("command", "user", "name", "account")] == [cell] * 4
    assert (row["core_hours"], row["signal"]) == ("4", "") and ",a;" not in out


@pytest.mark.parametrize("options", ["", "--job 42", "--sum user", "--sum host --csv"])
def test_names_cannot_drive_a_terminal(show, options):
    text = "a\x1b[2J\nb\x9b\u202e"
    out = show(options, made_up(
        command=text, user=text, host=text, run_id=text, labels={text: text},
        unenforced=[text], **on_gpu(1, id=text, health=text, granted=False)))
    assert not set(out) & set("\x1b\x9b\u202e") and "\nb" not in out


@pytest.mark.parametrize("env, coloured", [
    ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_is_for_terminals_that_want_it(show, env, coloured):
    ours, theirs = pty.openpty()
    show("--job 42", made_up(), stdout=theirs, env={"TERM": "xterm"} | env)
    assert (b"\x1b[" in os.read(ours, 65536)) == coloured
    os.close(ours)
    os.close(theirs)
