"""What `pinfold report` makes of the reports of one job from several hosts."""

import json
import re

import pytest

from harness import boots
from harness.reports import GIB, jsonl, made_up, on_gpu

pytestmark = boots("host")

HOSTS = [{"name": "a", "cpus": 4}, {"name": "b", "cpus": 2}]
OOM_KILL = {"memory__oom_kills": 1, "memory__limit_exceeded": True}
WENT_DOWN = {"exit": {"code": None, "signal": None, "reason": "lost"}, "host_went_down": True,
             "wall_seconds": None, "ended": "2026-01-09T00:00:00.000Z"}


def part(host, job=42, origin=(), **changes):
    """Host a leads."""
    known = {"scheduler": "slurm", "cluster": "x", "id": "42", "attempt": 1, "host_count": 2,
             "leads": host == "a", "hosts": HOSTS}
    return made_up(job, host=host, origin=known | dict(origin), **changes)


def ended(code=None, signal=None, reason=None):
    return {"exit": {"code": code, "signal": signal,
                     "reason": reason or ("signaled" if signal else "exited")}}


@pytest.fixture
def show(node):
    def show(options, *reports):
        (node.scratch / "in.jsonl").write_bytes(jsonl(*reports))
        return node.pinfold(f"report in.jsonl {options}").out
    return show


@pytest.mark.parametrize("first, second, headline", [
    (ended(0), ended(1), "exited with status 0"),
    (ended(3), ended(0), "exited with status 3"),
    (ended(3), ended(signal=9), "exited with status 3"),
    (ended(0), ended(signal=9, reason="oom") | OOM_KILL,
     "ran out of memory, and exited with status 0"),
    (ended(1), ended(1) | OOM_KILL, "ran out of its memory on b"),
    (ended(signal=15, reason="timeout"), ended(signal=15), "reached its time limit"),
    (ended(signal=15), WENT_DOWN, "ended when b went down"),
    (ended(0), WENT_DOWN, "exited with status 0"),
    (WENT_DOWN, ended(signal=15), "ended when a went down"),
    (None, ended(1), "ended"),
])
def test_the_host_that_leads_decides_unless_another_shows_why_it_failed(show, first, second,
                                                                        headline):
    page = show("--job 42", part("b", **second), *([part("a", **first)] if first else []))
    assert page.startswith(f"Job 42.1 {headline} after 1 h 0 min\n")
    assert "to 2026-01-05T10:00:00.000Z" in page


@pytest.mark.parametrize("leads, duration", [(None, "1 min 23 s"), (True, "1 min 20 s")])
def test_the_duration_runs_to_the_leaders_end_or_else_to_the_last(show, leads, duration):
    page = show("--job 42",
                part("a", origin={"leads": leads}, wall_seconds=80,
                     ended="2026-01-05T09:01:20.000Z"),
                part("b", origin={"leads": None}, wall_seconds=13,
                     started="2026-01-05T09:01:10.000Z", ended="2026-01-05T09:01:23.000Z"))
    assert page.startswith(f"Job 42.1 exited with status 0 after {duration}\n")


def test_a_host_without_a_report_is_named_and_nothing_is_concluded_from_the_rest(show):
    page = " ".join(show("--job 42", part("a", memory__peak_held_bytes=GIB)).split())
    assert "b no report; the job had 2 CPUs there" in page and "Advice" not in page
    assert page.count("not known: 1 of 2 hosts reported") == 2
    assert re.search(r"2 hosts +no report", show("--job 42", part("a", origin={
        "hosts": [], "host_count": 3})))


def test_a_step_that_fails_on_another_host_is_no_failed_job(show):
    reports = part("a"), part("b", **ended(1))
    assert json.loads(show("--sum user --json", *reports))["failed"] == 0
    assert show("--outcome failed --json", *reports) == ""


def test_an_unused_host_is_charged_and_named(show):
    unused = part("b", unused={"cpus": 2}, command=None, grant__cpus="", **on_gpu(0, peak=0),
                  cpu={"user_seconds": 0, "system_seconds": 0}, **ended())
    total = json.loads(show("--sum user --json", part("a"), unused))
    assert (total["core_hours"], total["idle_core_hours"], total["idle_gpu_hours"]) == (6, 3, 1)
    page = show("--job 42", part("a"), unused)
    assert "3.0 of 6 CPUs busy" in page and "never used b: ask for fewer hosts" in page


def test_the_components_of_a_job_can_share_a_host(show):
    alone = {"host_count": 1, "hosts": []}
    page = show("--job 42", part("a", origin=alone | {"id": "42+0"}, **ended(2)),
                part("a", 43, alone | {"id": "42+1", "leads": False}, **ended(4)))
    assert page.startswith("Job 42.1 exited with status 2") and page.count("Job ") == 1
    assert "component 42+1" in page and "6.0 of 8 CPUs busy" in page
