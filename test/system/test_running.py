"""An ordinary user sees her running jobs, here and on other hosts, and nobody else's."""

import json
import os
import shutil
import time

import pytest

from harness import boots, wait_until
from harness.agent import Agent
from harness.node import Node

pytestmark = boots("v2")

ADA = {"user": 4100, "group": 4100, "extra_groups": []}
BOB = {"user": 4200, "group": 4200, "extra_groups": []}


def listed(node, who, options=""):
    lines = node.pinfold(f"ps --json {options}", **who).out.splitlines()
    return [(job["job"], job["host"]) for job in map(json.loads, lines)]


def test_a_user_sees_her_own_running_job(node, user):
    mine = node.hold(f"run --job 1 --user {user} --label name=fold", "hold", "20")
    other = node.hold("run --job 2", "hold", "1")
    for command in "ps", "top --once", "report --job 1":
        assert "ask an admin to start it" in node.pinfold(command, status=1, **ADA).err

    Agent(node)
    assert listed(node, ADA) == [(1, os.uname().nodename)] and listed(node, BOB) == []
    [_, row] = node.pinfold("ps", **ADA).out.splitlines()
    assert row.split()[:4] == ["1.1", os.uname().nodename, user, "running"]
    top = node.pinfold("top --once", **ADA).out
    assert "Your jobs: 1 job, 1 running" in top and "fold" in top and "hold 1" not in top
    for who in ADA, {}:
        page = node.pinfold("report --job 1", **who).out
        assert "running" in page.splitlines()[0] and "hold 20" in page
    hidden, absent = (node.pinfold(f"report --job {job}", status=1, **ADA) for job in (2, 3))
    assert (hidden.out, hidden.err.replace("job 2", "job 3")) == (absent.out, absent.err)
    # A report so far is in no list and no sum.
    assert node.pinfold("report --json").out == ""
    assert node.pinfold("report --json --sum user").out == ""

    mine.release()
    other.release()
    assert "running" not in json.loads(node.pinfold("report --json --job 1", **ADA).out)


def test_a_user_needs_no_state_dir_in_the_configuration(node, user):
    """She then has a private one, and the host's is found all the same."""
    node.configure(state_dir=None, spool_dir=None)
    home = {"HOME": str(node.scratch)}
    job = node.hold(f"run --job 1 --user {user}")
    agent = node.background(node.programs / "pinfold-agent")
    wait_until(lambda: "listening" in agent.err)
    assert [number for number, _ in listed(node, ADA | {"env": home})] == [1]
    job.release()
    agent.terminate()
    agent.ends()
    for key in "state_dir", "spool_dir":
        shutil.rmtree(node.pinfold(f"config {key}").out.strip())


@pytest.fixture
def login(node):
    """A second Pinfold that runs no job, with the same delivery directory as `node`."""
    shared = node.dir / "shared"
    shared.mkdir(mode=0o750)
    (node.dir / "login").mkdir()
    login = Node(node.boot, node.dir / "login")
    login._children = node._children
    for host in node, login:
        host.configure(delivery={"directory": shared, "running_interval": "2s"})
    login.shared = shared
    return login


def start_agent_as(node, host):
    node.configure(agent_socket=node.dir / "agent.sock")
    agent = node.background("unshare", "--uts", "sh", "-c", 'hostname $0 && exec "$1"', host,
                            node.programs / "pinfold-agent")
    wait_until(lambda: "listening" in agent.err)
    return agent


def test_a_login_node_shows_the_jobs_of_other_hosts(node, login, user):
    mine = node.hold(f"run --job 1 --user {user}", "hold", "20")
    other = node.hold("run --job 2")
    start_agent_as(node, "far")
    start_agent_as(login, "login")
    wait_until(lambda: listed(login, ADA) == [(1, "far")], "her job")
    assert listed(login, BOB) == [] and listed(login, {}) == []
    wait_until(lambda: sorted(listed(login, {}, "--all-hosts")) == [(1, "far"), (2, "far")])
    assert " far " in login.pinfold("top --once", **ADA).out
    for who in ADA, {}:
        report = wait_until(lambda: login.pinfold("report --json --job 1", status=None, **who).out)
        assert json.loads(report)["running"] and json.loads(report)["timeline"]["cpus"]
    assert login.pinfold("report --job 2", status=1, **ADA).out == ""
    assert {file.stat().st_mode & 0o007 for file in login.shared.glob(".running/*")} == {0}
    assert login.pinfold("report --json", login.shared).out == ""

    mine.release()
    wait_until(lambda: not (login.shared / ".running/4100/far").exists(), "the file's removal")
    wait_until(lambda: login.pinfold("report --json", login.shared).out, "its delivery")
    assert "running" not in json.loads(login.pinfold("report --json --job 1", **ADA).out)
    other.release()


def test_a_silent_host_drops_out_and_its_agent_tidies_up_later(node, login, user):
    job = node.hold(f"run --job 1 --user {user}")
    agent = start_agent_as(node, "far")
    file = login.shared / ".running/4100/far"
    wait_until(lambda: listed(login, {}, "--all-hosts"), "its job")
    agent.kill()
    agent.wait()
    job.release()
    wait_until(lambda: not listed(login, {}, "--all-hosts"), "the file to expire")
    assert file.exists()
    start_agent_as(node, "far")
    wait_until(lambda: not file.exists(), "the file's removal")


def test_a_script_gets_this_hosts_report_alone_as_it_always_has(node):
    node.run("--job 1", "true")
    directory = node.dir / "shared/.running/0"
    directory.mkdir(parents=True)
    node.configure(delivery={"directory": node.dir / "shared"})
    head = {"schema": 1, "expires": "2200-01-01T00:00:00.000Z", "jobs": []}
    far = node.report() | {"host": "far", "run_id": "0123456789ab", "running": True}
    (directory / "far").write_text(f"{json.dumps(head)}\n{json.dumps(far)}\n")
    (directory / "torn").write_text("{")
    done = node.pinfold("report --job 1 --json")
    assert (json.loads(done.out), done.err) == (node.report(), "")
    assert "far " in node.pinfold("report --job 1").out


def test_a_damaged_file_costs_only_its_own_jobs_and_is_read_seldom(node):
    directory = node.dir / "shared/.running/4100"
    directory.mkdir(parents=True)
    node.configure(delivery={"directory": node.dir / "shared", "running_interval": "1d"})
    jobs = [{"job": job, "task": 1, "run_id": f"{job}", "uid": uid, "state": "running",
             "host": "good\033[2J", "command": "x\033[2J"} for job, uid in ((7, 4100), (8, 4200))]
    expires = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() + 3600))
    (directory / "good").write_text(
        json.dumps({"schema": 1, "expires": expires, "jobs": jobs}) + "\n")
    (directory / "torn").write_text('{"schema":1,"exp')
    os.mkfifo(directory / "fifo")
    Agent(node)
    done = node.pinfold("ps", **ADA)
    assert [row.split()[0] for row in done.out.splitlines()] == ["JOB", "7.1"]
    assert "cannot read 2 files" in done.err and "\033" not in done.out
    assert f"{directory}/torn" in node.pinfold("ps --all-hosts").err
    (directory / "good").unlink()
    assert node.pinfold("ps", **ADA).out == done.out
