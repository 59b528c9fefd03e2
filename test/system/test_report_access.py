"""A user reads their own jobs' reports, through the agent, and nobody else's."""

import gzip
import json

import pytest

from harness import BUILD, MIB, boots, wait_until
from harness.reports import jsonl, made_up

pytestmark = boots("v2")

ADA = {"user": 4100, "group": 4100, "extra_groups": []}
BOB = {"user": 4200, "group": 4200, "extra_groups": []}


def start_agent(node):
    agent = node.background(BUILD / "pinfold-agent")
    wait_until(lambda: "listening" in agent.err or agent.poll() is not None)
    assert agent.poll() is None, agent.err


def write_closed(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o600)


def jobs(done):
    return [json.loads(line)["job"] for line in done.out.splitlines()]


def test_a_user_reads_their_own_reports_and_no_others(node, user):
    node.run(f"--job 1 --user {user}", "true", "mine")
    node.run("--job 2", "true", "secret")
    without = node.pinfold("report --json", status=1, **ADA)
    assert without.out == "" and "ask an admin to start it" in without.err

    start_agent(node)
    assert "true mine" in node.pinfold("report --job 1", **ADA).out
    listed = node.pinfold("report --json", **ADA)
    assert jobs(listed) == [1] and "your own jobs" in listed.err
    assert node.pinfold("report --json --user root", node.spool_dir, **ADA).out == ""
    assert node.pinfold("report --json", **BOB).out == ""
    hidden, absent = (node.pinfold(f"report --job {job}", status=1, **ADA) for job in (2, 3))
    assert (hidden.out, hidden.err.replace("job 2", "job 3")) == (absent.out, absent.err)
    assert "name no file" in node.refuses("report", node.spool_dir / "reports.jsonl", **ADA)
    assert jobs(node.pinfold("report --json")) == [1, 2]


def test_a_user_reads_their_own_from_the_delivery_directory_page_by_page(node):
    shared = node.dir / "shared"
    node.configure(delivery={"directory": shared})
    large = [made_up(job, uid=4100 + job % 2 * 100, padding="x" * MIB) for job in range(12)]
    write_closed(shared / "a.2026-01-05.jsonl", jsonl(*large, made_up(12, uid=None)))
    write_closed(shared / "b.2026-01-05.jsonl.gz", gzip.compress(jsonl(made_up(13))))
    start_agent(node)
    assert jobs(node.pinfold("report --json", shared, **ADA)) == [0, 2, 4, 6, 8, 10, 13]
    assert node.pinfold("report --job 13", **ADA).out.startswith("Job 13")
    assert node.pinfold("report --job 11", status=1, **ADA).out == ""
    assert "leaves out the jobs of other users" in node.pinfold(
        "report --sum account --html -", shared, **ADA).out

    shared.chmod(0o700)
    write_closed(shared / "c.jsonl.gz", gzip.compress(jsonl(made_up(14)))[:50])
    done = node.pinfold("report --json --job 13 --since 2026-01-05", shared, status=1, **ADA)
    assert jobs(done) == [13] and "cannot read 1 file" in done.err


@boots("host")
@pytest.mark.parametrize("query, status", [
    ("", 200), ("job=1.2&since=7d&until=2026-01-05T09:00&skip=3&source=spool", 200),
    ("since=2026-01-05T09%3A00%2b01%3A00", 200), ("since=7d%", 400), ("since=%zz", 400),
    ("uid=0", 400), ("skip=-1", 400), ("job", 400), ("since=x", 400), ("source=/etc", 400),
    ("source=delivery", 404)])
def test_the_routes_parameters(node, query, status):
    node.configure(agent_socket=node.dir / "socket")
    start_agent(node)
    answer = node.call("curl", "-si", "--unix-socket", node.dir / "socket",
                       f"http://localhost/v1/reports?{query}").out.splitlines()
    assert int(answer[0].split()[1]) == status
    assert status != 200 or json.loads(answer[-1]) == {"next": None, "unreadable_files": 0}
