"""The story that a job's page tells, in the terminal and in a browser."""

import re

import pytest

from harness import boots
from harness.browser import DESKTOP, PHONE
from harness.pages import UTF8, during, html_plots, terminal_plots
from harness.reports import GIB, jsonl, made_up, on_gpu, program, timeline
from harness.stories import MIB, on_hosts, recorded, three_phases

pytestmark = boots("host")

SPIKE = "memory spiked to 6 GiB at 09:45 UTC, from its usual 1 GiB: sort held 5 GiB"
IDLE = "idle since 09:50 UTC"


@pytest.fixture
def page(node):
    def page(*reports, options="", env=UTF8):
        (node.scratch / "in.jsonl").write_bytes(jsonl(*reports))
        return node.pinfold(f"report in.jsonl --job 42 {options}", env=env).out
    return page


@pytest.fixture
def view(node, page, browser):
    def view(*reports):
        page(*reports, options="--html page.html")
        return browser.check(node.scratch / "page.html")
    return view


def flat(text):
    return " ".join(text.split())


def assert_three_phases(cpus, held, error):
    """`error` is a part of the scale. The times leave out one column beside each change."""
    for start, end, busy in (0, 2320, 3), (2480, 2920, 1), (3080, 4800, 0):
        assert all(abs(value - busy) <= 4 * error for value in during(cpus, start, end))
    assert max(during(held, 2660, 2800)) == pytest.approx(6 * GIB, abs=8 * GIB * error)
    for value in during(held, 0, 2660) + during(held, 2800, 4800):
        assert value == pytest.approx(GIB, abs=8 * GIB * error)


@pytest.mark.parametrize("locale, error", [("C.UTF-8", 0.013), ("C", 0.034)])
def test_three_phases_in_the_terminal(page, locale, error):
    text = page(three_phases(), env=UTF8 | {"LC_ALL": locale})
    plots = terminal_plots(text)
    assert_three_phases(plots["CPUs busy"][""], plots["Memory held"][""], error)
    assert f"^1 {SPIKE} ^2 {IDLE}" in flat(text)
    [marks] = re.findall(r"^ +\^1 +\^2$", text, re.MULTILINE)
    assert [marks.index(sign) - 15 for sign in ("^1", "^2")] == [2730 // 80, 3000 // 80]
    assert "solver 3 2 h 0 min 92% 1 GiB at 09:05 UTC" in flat(text)
    assert text.isascii() == (locale == "C") and "\033" not in text
    story = text[text.index("  CPUs busy:"):].partition("Advice")[0]
    assert max(map(len, story.splitlines())) <= 80


def test_three_phases_in_a_browser(view):
    shown = view(three_phases())
    for width in DESKTOP, PHONE:
        shown.resize(width)
        plots = html_plots(shown)
        cpus, memory = plots["CPUs busy"], plots["Memory held"]
        assert_three_phases(cpus["CPUs"], memory["held"], 0.005)
        assert memory["limit"][0][1] == pytest.approx(8 * GIB, rel=0.01)
        assert memory["^1"][0][0] == pytest.approx(2730, abs=10)
        assert cpus["^2"][0][0] == pytest.approx(3000, abs=10)
    assert f"1 {SPIKE} 2 {IDLE}" in shown.text()
    assert shown.texts("tbody tr:last-child td") == ["sort", "1", "10 min 0 s (8%)",
                                                     "5 GiB at 09:45 UTC"]
    assert 1 <= len(re.findall(rb"/Type /Page\b", shown.pdf())) <= 2


def test_the_spike_of_a_month_is_drawn(page):
    month = recorded([2] * 80, [GIB] * 61 + [7 * GIB] + [GIB] * 18, 32400.0)
    text = page(month)
    time, height = max(terminal_plots(text)["Memory held"][""], key=lambda point: point[1])
    assert time == pytest.approx(61.5 * 32400, abs=43200) and height == pytest.approx(7 * GIB)
    assert "spiked to 7 GiB at 2026-01-28 10:30 UTC" in flat(text)


def test_io_stalls_and_each_gpu_are_drawn(page, view):
    report = recorded([3] * 60, [GIB] * 60, gpus=[[100] * 60, [75] * 30 + [0] * 30], curves={
        "write_bytes_per_second": [0] * 30 + [64 * MIB] * 30,
        "io_stall_percent": [50] * 30 + [0] * 30})
    text, shown = page(report), view(report)
    for plots in terminal_plots(text), html_plots(shown):
        for title, line, first, second in (
                ("Disk I/O", "written", 0, 64 * MIB), ("Time spent waiting", "for I/O", 50, 0),
                ("GPU 0 busy", "busy", 100, 100), ("GPU 1 busy", "busy", 75, 0),
                ("GPU 1 memory", "held", 30 * GIB, 30 * GIB)):
            halves = during(plots[title][line], 0, 1700), during(plots[title][line], 1900, 3600)
            for values, expected in zip(halves, (first, second)):
                assert values == pytest.approx([expected] * len(values),
                                               abs=max(first, second) / 100)
    assert "2 GPUs, from 38% busy (GPU 1) to 100% (GPU 0)" in text
    assert "GPU 1 idle since 09:30 UTC" in text and "GPU 1 idle since 09:30 UTC" in shown.text()
    assert [title for title, lines in html_plots(shown).items() if "^2" in lines] == ["GPU 1 busy"]
    dashes = shown.evaluate("""[...document.querySelectorAll('figure:has(.line2) path.line')]
        .map(line => getComputedStyle(line).strokeDasharray)""")
    assert len(set(dashes)) == 3


def test_what_is_unknown_is_a_gap(page, view):
    report = recorded([2] * 20 + [None] * 20 + [2] * 20, [GIB] * 60, curves={
        "read_bytes_per_second": None, "write_bytes_per_second": None})
    text = page(report)
    for points in (terminal_plots(text)["CPUs busy"][""],
                   html_plots(view(report))["CPUs busy"]["CPUs"]):
        assert len(points) == 40 and not [time for time, _ in points if 1250 < time < 2350]
    assert "Disk I/O: not measured" in text and "idle" not in text


def test_a_task_has_the_id_that_slurm_shows(page):
    [task] = on_hosts([made_up()])
    task["origin"]["id"] = "42_7"
    assert "Task 42_7" in flat(page(task))


def test_an_old_report_has_a_page_without_a_timeline(page, view):
    assert "|" not in page(made_up()) and "Seen" not in page(made_up())
    shown = view(made_up())
    assert html_plots(shown) == {} and "held 6 GiB of 8 GiB" in shown.text()


@pytest.mark.parametrize("changes", [
    {"wall_seconds": 0.0}, {"wall_seconds": 0.004}, {"wall_seconds": None, "started": None},
    {"timeline": timeline([1e18], [1e18], 0.001)}, {"timeline": timeline([0, 0], [0, 0], 1e9)},
    {"timeline": timeline([None], [None]), "grant__memory_bytes": None}])
def test_an_odd_timeline_is_drawn(page, view, changes):
    report = made_up(**{"timeline": timeline([1], [MIB], 0.05)} | changes)
    text, html = page(report), view(report).evaluate("document.body.innerHTML")
    assert "CPUs busy" in text and not re.search(r"\b(nan|inf)\b", text + html)


def test_an_oom_names_its_victim(page, view):
    report = three_phases(
        exit={"code": None, "signal": 9, "reason": "oom"}, memory__oom_kills=1,
        memory__limit_exceeded=True,
        memory__oom_victims=[{"name": "sort", "pid": 77, "held_bytes": GIB, "at_seconds": 2760}])
    for text in flat(page(report)), view(report).text():
        assert "out of memory at 09:46 UTC: the kernel killed sort (pid 77)" in text
        assert "killed 1 process (sort, 46 min 0 s into the run) at the job's memory limit" in text


def test_a_running_job_has_no_outcome_and_no_advice(page, view):
    ended = recorded([2] * 60, [GIB] * 60, memory__needed_bytes=GIB)
    assert "ask for" in page(ended)
    report = ended | {"running": True, "exit": {"code": None, "signal": None, "reason": "lost"}}
    for text in flat(page(report)), view(report).text():
        assert text.startswith("Job 42.1 running for 1 h 0 min")
        assert "nothing unusual in the timeline" in text
        assert not re.search("ask for|lost|Needed", text)


def test_a_job_runs_while_one_of_its_hosts_does(page):
    text = page(*on_hosts([recorded([4] * 30, [GIB] * 30),
                           recorded([4] * 60, [GIB] * 60, running=True)]))
    assert text.startswith("Job 42.1 running for 1 h 0 min") and "Advice" not in text
    assert re.findall(r"node\d +run \w+, (.*)", text) == ["exited with status 0 after 30 min 0 s",
                                                          "running for 1 h 0 min"]
    cpus = terminal_plots(text)["CPUs busy on all hosts"][""]
    assert {*during(cpus, 0, 1700)} == {8} and {*during(cpus, 1900, 3600)} == {4}


def test_an_older_report_so_far_is_no_drop_in_the_work(page, view):
    reports = on_hosts([recorded([4] * points, [GIB] * points, 2.0, running=True)
                        for points in (80, 50)])
    text = page(*reports)
    assert "8.0 of 8 CPUs busy" in text and "CPUs busy 8.0 of 8" in view(*reports).text()
    cpus = terminal_plots(text)["CPUs busy on all hosts"][""]
    assert {value for _, value in cpus} == {8} and 95 < cpus[-1][0] < 102


def test_the_page_of_300_hosts_shows_those_that_stand_out(page, view):
    reports = [recorded([4] * 40, [GIB] * 40) for _ in range(300)]
    reports[16] = recorded([1] * 40, [GIB] * 40)
    reports[200] = recorded([4] * 40, [GIB] * 30 + [7 * GIB] + [GIB] * 9)
    text, shown = page(*on_hosts(reports)), view(*on_hosts(reports))
    assert len(text.splitlines()) < 70 and "297 hosts not shown" in flat(text)
    assert [h for h in shown.texts("h2") if h.startswith("Host")] == [
        "Host node1", "Host node17", "Host node201"]
    for words in flat(text), shown.text():
        assert "node17 was 25% busy, and the busiest host 100%" in words
        assert "spiked to 7 GiB on node201" in words


def test_names_stay_text(page, view):
    evil = "</title></svg><img src=x>\"'&lt;\x1b[2J\u202e"
    safe = "</title></svg><img src=x>\"'&lt;\\x1b[2J\\xe2\\x80\\xae"
    short = "<b>\x1b[H\"&lt;"
    report = three_phases(
        labels={"name": f"1{evil}", f"2{evil}": f"3{evil}", "long": "W" * 250}, user=f"4{evil}",
        command=f"5{evil}", **on_gpu(0, id=f"6{evil}", health=f"7{evil}"),
        programs=[program(short, 600, 5 * GIB, peak_at_seconds=2730)], memory__oom_kills=1,
        memory__oom_victims=[{"name": f"8{evil}", "pid": 7, "held_bytes": None, "at_seconds": 60}])
    report["timeline"]["gpus"] = {f"6{evil}": {"utilization_percent": [0] * 80,
                                               "memory_bytes": [GIB] * 80}}
    first, second = on_hosts([report, three_phases()])
    first["host"] = f"9{evil}"
    for text in flat(page(first, second)), view(first, second).text():
        assert all(f"{i}{safe}" in text for i in range(1, 10))
        assert "<b>\\x1b[H\"&lt; held 5 GiB" in text
        assert "\x1b" not in text and "\u202e" not in text
