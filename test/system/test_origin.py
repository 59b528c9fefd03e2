"""Where a job came from, and which reports of several hosts make up one job."""

import json
import re

import pytest

from harness import boots, kernel
from harness.node import Node
from harness.reports import assert_origin

pytestmark = boots("v2")


def test_a_run_is_local_unless_it_is_given_an_id(node):
    own, given = node.run("", "true"), node.run("--job 42", "true")
    assert_origin(own.report, scheduler="local", id=str(own.pid), attempt=1, host_count=1)
    assert_origin(given.report, scheduler="other", id="42.1", cluster=None, attempt=None,
                  host_count=None)


def test_start_and_the_c_interface_serve_another_scheduler(node):
    node.start("42.1")
    started = node.finish("42.1")
    embedded = json.loads(node.call("example-execd", 42, "root", 0, 64, "true").out)
    for report in started, embedded:
        assert_origin(report, scheduler="other", id="42.1", cluster=None, attempt=None,
                      host_count=None)


@pytest.fixture
def hosts(node):
    """Two Pinfolds by host name, each with its own state, spool and cgroup root."""
    (node.dir / "node2").mkdir()
    far = Node(node.boot, node.dir / "node2")
    far.root = "/pinfold2"
    far.configure(cgroup_root=far.root)
    yield {"node1": node, "node2": far}
    far.close()
    for root in far.roots():
        kernel.remove_cgroups(root)


def on_host(name, *namespaces):
    return ["unshare", "--uts", *namespaces, "sh", "-c", 'hostname "$0"; "$@"; exit', name]


def run_at_once(hosts, words, *namespaces):
    jobs = [host.hold(words, via=on_host(name, *namespaces)) for name, host in hosts.items()]
    for job in jobs:
        job.release()


def pages(hosts):
    """The hosts that are named on each page of `report --job`, over both spools."""
    first, second = (host.report() for host in hosts.values())
    assert [first["host"], second["host"]] == list(hosts)
    assert all(first[key] == second[key] for key in ("job", "task", "user"))
    assert max(first["started"], second["started"]) < min(first["ended"], second["ended"])
    shown = hosts["node1"].pinfold(f"report --job {first['job']}",
                                   *(host.spool_dir for host in hosts.values())).out
    return sorted([name for name in hosts if name in page]
                  for page in re.split(r"(?m)^Job ", shown)[1:])


def test_runs_with_the_same_pid_on_two_hosts_are_two_jobs(hosts):
    run_at_once(hosts, "run", "--pid", "--fork", "--mount-proc")
    assert pages(hosts) == [["node1"], ["node2"]]


def test_runs_that_were_given_the_same_id_are_one_job(hosts):
    run_at_once(hosts, "run --job 7")
    assert pages(hosts) == [["node1", "node2"]]


def test_starts_that_were_given_the_same_id_are_one_job(hosts):
    for name, host in hosts.items():
        host.start("7", via=on_host(name))
    for name, host in hosts.items():
        host.finish("7.1", via=on_host(name))
    assert pages(hosts) == [["node1", "node2"]]
