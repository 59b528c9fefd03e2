"""The file that --html writes, and the pages of arrays and sums in a real browser."""

import gzip
import os
from pathlib import Path

import pytest

from harness import boots
from harness.reports import GIB, jsonl, made_up, on_gpu, slurm_task

pytestmark = boots("host")

HOSTILE = '</td></title><script>alert(1)</script><img src=x>"\'&amp;'
OOM = {"exit": {"code": None, "signal": 9, "reason": "oom"}, "needed": 8 * GIB}


@pytest.fixture
def page(node, browser):
    def page(options, *reports, rates=""):
        (node.scratch / "in.jsonl").write_bytes(jsonl(*reports))
        (node.scratch / "rates.toml").write_text(rates)
        done = node.pinfold(f"report in.jsonl --config rates.toml --html p.html {options}")
        assert done.out == ""
        return browser.check(node.scratch / "p.html")
    return page


def test_the_page_of_an_array(page):
    shown = page("--job 4", *(slurm_task(i, **OOM if i == 17 else {"needed": GIB}, **on_gpu(60))
                              for i in range(1, 41)))
    assert shown.texts("h1") == ["Array 4"]
    assert "40 tasks: 39 ok, 1 oom" in shown.text()
    assert shown.texts(".notes p") == ["ask for --mem=16G"]
    assert shown.texts("figcaption b") == ["Time", "Memory", "Busy CPUs", "GPU use"]
    assert shown.texts(".columns > div:nth-child(2) .bin title") == [
        "39 from 1 GiB to 1.2 GiB", "1 from 7.8 GiB to 8 GiB"]
    assert "4_17 oom 1 h 0 min 8 GiB 3.0 60% node1 8.0 times the median memory" in shown.texts("tr")


def test_the_page_of_a_sum_with_costs_and_wasters(page):
    jobs = [slurm_task(1, busy=1), slurm_task(2, user="bob", seconds=3600 * 500, busy=4)]
    shown = page("--sum user,month --wasters --since 2026-01-01 --host node1", *jobs,
                 rates="[rates]\ncurrency = 'EUR'\ncore_hour = 2")
    assert shown.texts("h2") == ["Top wasters", "By user", "By month", "All figures"]
    assert "2 reports from 2026-01-01 (UTC); only --host node1" in shown.text()
    assert shown.texts(".card")[0] == "Cost 4,008.00 EUR"
    assert "ada, 2026-01 idle CPUs 4_1 kept 1.0 of 4 CPUs busy for 1 h 0 min" in shown.texts("tr")
    assert shown.texts("tr")[-1].startswith("All 2 0 2,004 2,004 0% idle")
    assert shown.evaluate("""[...document.querySelector('.bars .meter').children]
        .map(part => part.getAttribute('width'))""") == ["100.00%", "25.00%", "75.00%"]


@pytest.mark.parametrize("options", ["--job 4", "--sum user,name,queue --wasters"])
def test_hostile_and_long_names_stay_text(page, options):
    tasks = [slurm_task(i, user=HOSTILE, host=HOSTILE, origin__cluster="W" * 300, busy=0.5,
                        labels={"name": HOSTILE, "queue": "W" * 300 + "\x1b"}, option=HOSTILE,
                        origin__id=f"4_{i}{HOSTILE}", **OOM) for i in range(12)]
    shown = page(options, *tasks, rates="rates = {currency = '<b>$</b>', core_hour = 1}")
    assert HOSTILE in shown.text()


@pytest.mark.parametrize("options", ["--job 42", "--sum account,month --wasters"])
def test_unknown_figures_are_not_drawn(page, options):
    shown = page(options, *(made_up(task=i, wall_seconds=None, memory=None, cpu=None, started=None)
                            for i in (1, 2)))
    assert shown.texts("figure, .striped") == [] and "nan" not in shown.text()


@pytest.fixture
def reports(node):
    (node.scratch / "in.jsonl").write_bytes(jsonl(made_up()))
    return node.scratch / "in.jsonl"


@pytest.mark.parametrize("options", ["--sum user", "--job 4"])
def test_a_page_says_what_could_not_be_read(node, options):
    whole = jsonl(slurm_task(1), slurm_task(2))
    (node.scratch / "in.jsonl").write_bytes(whole)
    assert "leaves out" not in node.pinfold(f"report {options} --html - in.jsonl").out
    (node.scratch / "cut.jsonl.gz").write_bytes(gzip.compress(b"junk\n" + whole)[:-9])
    page = node.pinfold(f"report {options} --html - in.jsonl cut.jsonl.gz", status=1).out
    assert "leaves out what could not be read of 1 file and 1 faulty line" in page


def test_a_page_replaces_the_file_behind_a_link_and_keeps_its_mode(node, reports):
    real = node.scratch / "real.html"
    real.write_text("old" * 100000)
    real.chmod(0o640)
    (node.scratch / "link.html").symlink_to("real.html")
    node.pinfold("report in.jsonl --job 42 --html link.html")
    assert real.read_text() == node.pinfold("report in.jsonl --job 42 --html -").out
    assert real.read_text().startswith("<!DOCTYPE html>") and real.stat().st_mode & 0o777 == 0o640


@boots("v2")
def test_a_page_follows_no_link_that_the_kernel_would_refuse(node, reports):
    guard = Path("/proc/sys/fs/protected_symlinks")
    victim, public = node.scratch / "victim", node.scratch / "public"
    victim.write_text("precious")
    public.mkdir()
    public.chmod(0o1777)
    (public / "p.html").symlink_to(victim)
    os.lchown(public / "p.html", 4100, 4100)
    before = guard.read_text()
    guard.write_text("1")
    try:
        assert "Permission denied" in node.refuses("report in.jsonl --job 42 --html public/p.html")
    finally:
        guard.write_text(before)
    assert victim.read_text() == "precious"


def test_a_page_that_fails_leaves_the_old_file(node, reports):
    old = node.scratch / "p.html"
    old.write_text("old")
    before = sorted(os.listdir(node.scratch))
    for options, cause in ("--job 7", "no report of job 7"), ("--sum user --user x", "no page"):
        assert cause in node.pinfold(f"report in.jsonl --html p.html {options}", status=1).err
    done = node.call("sh", "-c", 'trap "" XFSZ; ulimit -f 2; exec "$@"', "sh",
                     node.programs / "pinfold", "report", reports, "--sum=user", "--html=p.html",
                     status=125)
    assert "p.html: File too large" in done.err
    assert old.read_text() == "old" and sorted(os.listdir(node.scratch)) == before


@pytest.mark.parametrize("options, cause", [
    ("--job 42 --html p.html --json", "--json and --html exclude"),
    ("--job 42 --html p.html --csv", "--csv and --html exclude"),
    ("--html p.html", "add --job, --name, --sum or --wasters"),
    ("--job 42 --html nowhere/p.html", "cannot write nowhere/p.html"),
    ("--job 42 --html in.jsonl/p.html", "Not a directory"),
    ("--sum user --html --split", "write ./--split"),
    ("--job 42 --html .", "not a regular file"),
    ("--job 42 --html in.jsonl", "seems to hold reports"),
])
def test_a_wrong_page_is_refused(node, reports, options, cause):
    before = reports.read_bytes()
    assert cause in node.refuses(f"report in.jsonl {options}")
    assert reports.read_bytes() == before and not (node.scratch / "p.html").exists()
