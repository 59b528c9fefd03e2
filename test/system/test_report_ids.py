"""`pinfold report --job` and the agent take a job's id as its scheduler shows it."""

import json

import pytest

from harness import boots
from harness.agent import Agent
from harness.reports import jsonl, made_up

pytestmark = boots("host")


def shown_as(shown, job, task=1, scheduler="slurm"):
    return made_up(job, task=task, origin={"scheduler": scheduler, "cluster": "hill", "id": shown,
                                           "attempt": 1, "host_count": 1})


# As after `sbatch --array=1-3`: the last task to start keeps the array's number.
REPORTS = [shown_as("4_1", 5), shown_as("4_2", 6), shown_as("4_3", 4), shown_as("44_1", 45),
           shown_as("4_11", 7), shown_as("12+0", 12), shown_as("12+1", 13),
           shown_as("20.1", 20, 1, "gridengine"), shown_as("20.3", 20, 3, "gridengine"),
           made_up(31, labels={"array_task": "30_0"})]
FOUND = {"4": [0, 1, 2, 4], "4_1": [0], "4_3": [2], "5": [0], "4.1": [2], "4+1": [], "4_4": [],
         "12": [5, 6], "12.1": [5, 6], "12+0": [5], "12+1": [6], "13": [6], "12_1": [],
         "20": [7, 8], "20.3": [8], "20_3": [], "30": [9], "30_0": [9]}


def test_each_form_of_id_finds_its_reports(node):
    node.spool_dir.mkdir()
    (node.spool_dir / "reports.jsonl").write_bytes(jsonl(*REPORTS))
    agent = Agent(node)
    for shown, places in FOUND.items():
        wanted = [REPORTS[place] for place in places]
        done = node.pinfold(f"report --json --job {shown}", status=0 if wanted else 1)
        assert list(map(json.loads, done.out.splitlines())) == wanted, shown
        assert wanted or f"no report of job {shown};" in done.err
        answer = node.call("curl", "-s", "--unix-socket", agent.path,
                           f"http://localhost/v1/reports?job={shown}").out
        assert list(map(json.loads, answer.splitlines()))[:-1] == wanted, shown


@pytest.mark.parametrize("shown", ["4_", "_1", "4_1_2", "4_1.2", "4_[1-3]", "4+-1"])
def test_another_form_is_refused_with_examples(node, shown):
    assert "42_7 or 42+1" in node.refuses(f"report --job {shown}")
