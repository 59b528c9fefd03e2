"""The summary of an array, or of the jobs of one name, and its one piece of advice."""

import json
import re

import pytest

from harness import boots
from harness.reports import GIB, jsonl, made_up, on_gpu, slurm_task, timeline

pytestmark = boots("host")

OOM = {"exit": {"code": None, "signal": 9, "reason": "oom"}, "memory__oom_kills": 1,
       "memory__limit_exceeded": True, "needed": 8 * GIB}
TIMEOUT = {"exit": {"code": None, "signal": 15, "reason": "timeout"}, "seconds": 3 * 3600 + 2}
LOST = {"exit": {"code": None, "signal": None, "reason": "lost"}}
RUNNING = {"running": True, "exit": {"code": None, "signal": None, "reason": "exited"}}
LATER = {"started": "2026-01-06T09:00:00.000Z", "ended": "2026-01-06T10:00:00.000Z"}
SMALL = {"needed": GIB, "busy": 1.0, "seconds": 600}


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def advice(text):
    found = [line for line in lines(text) if line.startswith("Advice ")]
    assert len(found) <= 1
    return found[0].removeprefix("Advice ask for ") if found else None


def test_a_small_array_shows_all_its_tasks_and_a_task_its_page(show):
    # Slurm gives the array's own number to the last task.
    tasks = [slurm_task(1, exit__code=7), slurm_task(2), slurm_task(3) | {"job": 4}]
    summary = show("--job 4", *reversed(tasks), slurm_task(1, array=40))
    assert summary.startswith("Array 4, 3 tasks: 2 ok, 1 failed\n")
    assert re.findall(r"^  (4_\d) +(ok|exit 7)", summary, re.M) == [
        ("4_1", "exit 7"), ("4_2", "ok"), ("4_3", "ok")]
    page = show("--job 4_1", *tasks)
    assert "exited with status 7" in page.splitlines()[0] and page.count("Command") == 1


@pytest.mark.parametrize("form", ["", "--html -"])
def test_a_summary_says_how_many_reports_it_could_not_use(show, form):
    tasks = [slurm_task(i, labels={"name": None} if i in (1, 4) else {}) for i in range(1, 6)]
    summary = show(f"--job 4 {form}", *tasks)
    assert "3 tasks: 3 ok" in summary and "this leaves out 2 reports" in summary


def test_an_array_of_200_is_a_summary_with_outliers_and_one_piece_of_advice(show):
    odd = {17: OOM, 90: OOM, 33: {"exit__code": 2}, 120: {"seconds": 9000}, 150: {"busy": 0.2}}
    tasks = [slurm_task(i, **{"seconds": 1000 + i, "needed": 2 * GIB} | odd.get(i, {}))
             for i in range(1, 201)]
    text = show("--job 4", *tasks)
    shown = lines(text)
    assert len(shown) < 25 and shown[0] == "Array 4, 200 tasks: 197 ok, 1 failed, 2 oom"
    for line in ("2 oom 4_17, 4_90", "1 failed 4_33", "Memory 2 GiB 2 GiB 2 GiB 8 GiB 8 GiB",
                 "Time 16 min 41 s 18 min 20 s 19 min 41 s 2 h 30 min 3 h 0 min",
                 "Busy CPUs 0.2 3.0 3.0 3.0 4", "Because 2 tasks ran out of 8 GiB",
                 "4_17 oom 16 min 57 s 8 GiB 3.0 node1 4.0 times the median memory",
                 "4_120 ok 2 h 30 min 2 GiB 3.0 node1 8.2 times the median time",
                 "4_150 ok 19 min 10 s 2 GiB 0.2 node1 7% of the median CPU use"):
        assert line in shown
    assert re.findall(r"^  (4_\d+)", text, re.M) == ["4_33", "4_17", "4_90", "4_120", "4_150"]
    assert advice(text) == "--mem=16G"

    assert [json.loads(line) for line in show("--job 4 --json", *tasks).splitlines()] == tasks
    assert len(show("--job 4 --csv", *tasks).splitlines()) == 201
    assert [row.split()[0] for row in show("--job 4 --table", *tasks).splitlines()[1:]] == [
        f"4_{i}" for i in range(1, 201)]


ALL_LESS = "--cpus-per-task=1 --mem=2G --time=0:20:00"
PER_CPU = {"option": "mem-per-cpu"}
# Nine tasks have the first changes, and the tenth also the second.
ADVICE = {
    "it fits": ({}, {}, None),
    "all are small": (SMALL, {}, ALL_LESS),
    "the largest decides": (SMALL, {"needed": 3 * GIB, "busy": 1.5, "seconds": 1700},
                            "--cpus-per-task=2 --mem=4G --time=1:00:00"),
    "one needs all": (SMALL, {"needed": 7 * GIB, "busy": 4, "seconds": 9000}, None),
    "one is killed, and might have run longer": (SMALL, OOM, "--cpus-per-task=1 --mem=16G"),
    "one times out, and might have grown": (SMALL, TIMEOUT, "--time=6:00:00"),
    "fewer CPUs keep their memory": (PER_CPU | {"busy": 1.0}, {},
                                     "--cpus-per-task=1 --mem-per-cpu=8G"),
    "fewer CPUs and more memory": (PER_CPU | SMALL, OOM, "--cpus-per-task=1 --mem-per-cpu=16G"),
    "less for each CPU": (PER_CPU | {"needed": GIB}, {}, "--mem-per-cpu=384M"),
    "a step had fewer CPUs": (PER_CPU | {"needed": GIB}, {"requested__has_smaller_steps": True},
                              None),
    "a failed one is covered": (SMALL, {"exit__code": 1, "needed": 3 * GIB},
                                "--cpus-per-task=1 --mem=4G --time=0:20:00"),
    "most have failed": (SMALL | {"exit__code": 1}, {"exit__code": 0}, None),
    "most were cancelled": (SMALL | {"outcome": "cancelled"}, {"outcome": "ok"}, ALL_LESS),
    "one was short of memory": (SMALL, {"memory__needed_doubt": "pressure"},
                                "--cpus-per-task=1 --time=0:20:00"),
    "one waited for CPUs": (SMALL, {"pressure__cpu__some_seconds": 300}, "--mem=2G --time=0:20:00"),
    "one was too short to judge": (SMALL, {"seconds": 2}, ALL_LESS),
    "a host's report is missing": (SMALL, {"origin__host_count": 2}, "--time=0:20:00"),
    "one still runs": (SMALL, RUNNING | {"needed": 3 * GIB}, "--cpus-per-task=1 --mem=4G"),
    "all still run": (SMALL | RUNNING, {}, None),
    "the host ran out": ({}, {"memory__oom_kills": 1}, None),
}


@pytest.mark.parametrize("case", ADVICE)
def test_the_advice_covers_every_task(show, case):
    usual, odd, expected = ADVICE[case]
    tasks = [slurm_task(i, **usual) for i in range(1, 10)]
    last = slurm_task(10, **usual | odd)
    assert advice(show("--job 4", *tasks, last)) == expected
    assert advice(show("--job 4", last, *tasks)) == expected


@pytest.mark.parametrize("option, expected", [
    ("h_rss", "-pe smp 1 -l h_rss=2G"), ("h_vmem", "-pe smp 1 -l h_vmem=8G")])
def test_grid_engines_tasks_have_its_ids_and_its_options(show, option, expected):
    tasks = [slurm_task(i, option=option, **SMALL, requested__parallel_environment="smp",
                        requested__time_limit_seconds=None, origin__scheduler="gridengine",
                        origin__id=f"12.{i}") | {"job": 12, "task": i} for i in (10, 3)]
    text = show("--job 12", *tasks)
    assert re.findall(r"^  (12\.\d+) +ok", text, re.M) == ["12.3", "12.10"]
    assert advice(text) == expected


def test_a_requeued_task_counts_once_and_a_running_one_as_running(show):
    shown = lines(show("--job 4", slurm_task(1, origin__attempt=2, **LATER), slurm_task(1, **LOST),
                       slurm_task(2), slurm_task(3, seconds=5, **RUNNING)))
    assert shown[0] == "Array 4, 3 tasks: 2 ok, 1 running"
    assert "Requeued 4_1; the last run of each is counted" in shown
    assert "Time" + " 1 h 0 min" * 4 + " 3 h 0 min" in shown
    assert " running " in show("--job 4 --table", slurm_task(3, **RUNNING))


def test_the_hosts_of_a_task_are_one_task(show):
    def on(host, index, **changes):
        return slurm_task(index, host=host, origin__host_count=2, origin__leads=host == "a",
                          **{"needed": GIB} | changes)
    leaders = [on("a", 1), on("a", 2)]
    text = show("--job 4", *leaders, on("b", 1, needed=3 * GIB, exit__code=1), on("b", 2))
    assert text.startswith("Array 4, 2 tasks: 2 ok\n") and advice(text) == "--mem=4G"
    shown = lines(show("--job 4", *leaders, on("b", 2, **OOM)))
    assert "4_2 oom 1 h 0 min 8 GiB 3.0 b" in shown and "Advice ask for --mem=16G" in shown
    assert "Partial 4_1; the report of a host is missing" in shown


@pytest.mark.parametrize("needed, end, expected", [
    (GIB // 2, {}, "--mem-per-cpu=768M"), (GIB // 2, OOM, "--mem-per-cpu=4G"), (2 * GIB, {}, None)])
def test_hosts_that_differ_in_their_cpus_are_judged_for_each_cpu(show, needed, end, expected):
    def on(host, index, cpus, **changes):
        option = {"name": "mem-per-cpu", "bytes": 2 * GIB * cpus, "cpus": cpus}
        return slurm_task(index, host=host, origin__host_count=2, origin__leads=host == "a",
                          grant__memory_bytes=2 * GIB * cpus, requested__cpus=cpus, busy=cpus,
                          requested__cpus_per_task=1, requested__memory_options=[option],
                          **{"needed": needed * cpus} | changes)
    tasks = on("a", 1, 1), on("b", 1, 7, **end), on("a", 2, 4), on("b", 2, 4)
    assert advice(show("--job 4", *tasks)) == expected
    assert advice(show("--job 4", *reversed(tasks))) == expected


def test_a_summary_of_some_tasks_says_so(show):
    text = show("--job 4 --outcome ok", slurm_task(1), slurm_task(2), slurm_task(3, **OOM))
    assert "2 tasks: 2 ok" in text and "only the reports with --outcome ok" in text


def test_what_no_request_cures_is_counted(show):
    tasks = [slurm_task(i, **on_gpu(0, peak=0) if i < 6 else on_gpu(90)) for i in range(10)]
    tasks[0]["rogues"]["count"] = 1
    tasks[9]["memory"]["oom_kills"] = 1
    notes = show("--job 4", *tasks).partition("Notes")[2]
    assert lines(notes) == [
        "1 task died when memory ran out outside the job: run again, and tell the admins",
        "6 tasks left a GPU unused: ask for fewer"]


def test_arrays_with_one_number_are_kept_apart(show):
    tasks = [slurm_task(i, **changes) for i in (1, 2)
             for changes in ({}, {"user": "bob"}, {"origin__cluster": "dale"})]
    by_pid = made_up(4, task=0, origin={"scheduler": "local", "id": "4"})
    assert show("--job 4", by_pid, *tasks).count("Array 4, 2 tasks") == 3


def test_old_reports_make_an_array_too(show):
    text = show("--job 42", *(made_up(task=i, exit__code=i // 20) for i in range(1, 21)))
    assert text.startswith("Array 42, 20 tasks: 19 ok, 1 failed\n") and "42.20" in text
    tasks = [made_up(4 + i, labels={"array_task": f"4_{i}"}) for i in (1, 2)]
    assert re.findall(r"4_\d", show("--job 4", *tasks)) == ["4_1", "4_2"]


def repeated(number, gib, day, name="a, b", **changes):
    job = slurm_task(number, origin__id=str(4 + number), labels={"name": name}, **changes,
                     started=f"2026-01-{day:02}T09:00:00.000Z", grant__memory_bytes=gib * GIB,
                     ended=f"2026-01-{day:02}T10:00:00.000Z")
    job["requested"]["memory_options"][0]["bytes"] = gib * GIB
    return job


def test_jobs_of_one_name_are_judged_by_the_latest_request(node):
    def named(*jobs):
        (node.scratch / "in.jsonl").write_bytes(jsonl(*jobs, repeated(9, 8, 9, name="a")))
        return node.pinfold("report in.jsonl --name", "a, b").out
    killed = repeated(1, 4, 1, **OOM | {"needed": 4 * GIB})
    text = named(repeated(2, 64, 2, needed=5 * GIB), killed)
    assert text.startswith("Jobs named a, b, 2 jobs: 1 ok, 1 oom\n")
    assert advice(text) == "--mem=8G" and "asked for 64 GiB" in text
    assert advice(named(killed, repeated(2, 8, 2, needed=5 * GIB))) is None
    assert "exited with status 0" in named(repeated(2, 8, 2)).splitlines()[0]
    assert "a job named 'x'" in node.pinfold("report in.jsonl --name x", status=1).err


def test_names_in_a_summary_cannot_drive_a_terminal(show):
    text = "a\x1b[2J\nb\x9b\u202e"
    out = show("--job 4", *(
        slurm_task(i, user=text, host=text, labels={"name": text}, origin__cluster=text,
                   origin__id=f"4_{i}{text}", option=text, **OOM) for i in range(12)))
    assert "12 oom" in out and not set(out) & set("\x1b\x9b\u202e") and "\nb" not in out


def test_a_summary_stays_short_when_many_tasks_fail(show):
    history = timeline([3.25] * 80, [6 * GIB] * 80)
    shown = lines(show("--job 4", *(slurm_task(i, exit__code=i % 2, timeline=history)
                                    for i in range(1, 1001))))
    assert shown[0] == "Array 4, 1000 tasks: 500 ok, 500 failed" and len(shown) < 20
    assert "500 failed 4_1, 4_3, 4_5, 4_7, 4_9, 4_11, 4_13, 4_15, and 492 more" in shown
