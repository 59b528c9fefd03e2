"""Chooses the tests of one boot, and gives them their fixtures."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.boots import BOOTS
from harness.browser import Browser
from harness.disks import mount_spare_disk
from harness.gridengine import Grid
from harness.node import Node
from harness.paths import BUILD, SOURCE
from harness.reports import jsonl
from harness.sanitizers import take_findings
from harness.ssh import Sshd, start_sshd
from harness.syslog import Syslog

collect_ignore = ["upgrade"]  # they need an older release, so `make check-upgrade` names them


def pytest_addoption(parser):
    parser.addoption("--boot", choices=BOOTS, default="host", help="the boot that this is")
    parser.addoption("--plan", help="run nothing; write each boot's tests to this file")
    parser.addoption("--keep-reports", help="append every job's report to this file")
    parser.addoption("--long", choices=("no", "only", "too"), default="no",
                     help="whether to run the tests that are marked with long_on")
    parser.addoption("--soak-jobs", type=int, default=150, help="how many jobs the soak runs")
    parser.addoption("--seed", type=int, default=1, help="for the soak's random choices")


def pytest_configure(config):
    if config.option.boot != "host" and not Path("/.guest").is_dir():
        raise pytest.UsageError("these tests rearrange the machine; run them with test/run")


def is_long(item, boot):
    """A place is a boot, a mode of Slurm, or both, as in "slurm bare". No place means all."""
    mode = item.callspec.params.get("slurm_mode") if hasattr(item, "callspec") else None
    places = [set(place.split()) for marker in item.iter_markers("long_on")
              for place in marker.args or [""]]
    if set().union(*places) - {*BOOTS, "bare", "native", "cloud", "tmpfs"}:
        raise pytest.UsageError(f"{item.nodeid}: long_on() takes boots and modes of Slurm")
    return any(place <= {boot, mode} for place in places)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    plan = {name: [] for name in BOOTS}
    for item in items:
        # A parameter's marker narrows the test's, which replaces the file's.
        markers = [m for m in item.own_markers if m.name == "boots"] or [
            *item.iter_markers("boots")]
        if not markers or not all(set(marker.args) <= set(BOOTS) for marker in markers):
            raise pytest.UsageError(f"{item.nodeid} needs @boots(...) with some of {list(BOOTS)}")
        for name in set(BOOTS).intersection(*(marker.args for marker in markers)):
            if config.option.long in ("too", "only" if is_long(item, name) else "no"):
                plan[name].append(item)
    items[:] = plan[config.option.boot]
    if config.option.plan:
        names = {name: [item.nodeid for item in chosen] for name, chosen in plan.items()}
        Path(config.option.plan).write_text(json.dumps(names))
        items.clear()


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown():
    if findings := take_findings():
        pytest.fail("".join(findings), pytrace=False)


@pytest.fixture(scope="session")
def boot(request):
    """The boot that this is, ready for jobs."""
    boot = BOOTS[request.config.option.boot]
    if boot.layout:
        for directory in SOURCE, *SOURCE.parents:  # ordinary users run the payloads too
            directory.chmod(directory.stat().st_mode | 0o005)
    if boot.systemd:
        subprocess.run([SOURCE / "scripts/setup-cgroups"], check=True)
    return boot


@pytest.fixture
def programs():
    """The directory of the programs that `node` runs."""
    return BUILD


@pytest.fixture
def node(boot, programs, request):
    """A private Pinfold. The test fails if it leaves a process, a cgroup or a booking."""
    directory = tempfile.mkdtemp(prefix="pinfold-", dir="/run" if boot.layout else None)
    node = Node(boot, directory, programs)
    yield node
    try:
        node.close()
        if kept := request.config.option.keep_reports:
            with open(kept, "a") as file:
                file.writelines(json.dumps([request.node.nodeid, r]) + "\n" for r in node.reports())
    finally:
        shutil.rmtree(node.dir, ignore_errors=True)


@pytest.fixture
def syslog(boot):
    """What programs send to /dev/log during the test."""
    assert boot.layout and not boot.systemd, "elsewhere /dev/log belongs to the real log"
    syslog = Syslog()
    yield syslog
    syslog.close()


@pytest.fixture(scope="session")
def user(boot):
    """The name of an ordinary user: uid 4100, gid 4100, and also in group 4101."""
    assert boot.layout, "users are made in guests only"
    with open("/etc/passwd", "a") as passwd, open("/etc/group", "a") as group:
        passwd.write("ada:x:4100:4100::/home/ada:/bin/sh\n")
        group.write("ada:x:4100:\nphysics:x:4101:ada\n")
    os.makedirs("/home/ada", exist_ok=True)
    os.chown("/home/ada", 4100, 4100)
    return "ada"


@pytest.fixture(scope="session")
def guest_packages(user):
    """Those of test/guest/unpack, with a running sshd, and the user bob of the group staff-hpc."""
    start_sshd()


@pytest.fixture
def sshd(guest_packages, node):
    """Its sessions go through pam_pinfold.so, to the test's own Pinfold."""
    sshd = Sshd(node)
    yield sshd
    sshd.close()


@pytest.fixture(scope="session")
def disk(boot):
    """A directory on a real file system, with a page cache and a block device beneath it."""
    assert boot.layout, "only guests have a spare disk"
    return mount_spare_disk()


@pytest.fixture(scope="session")
def browser(boot):
    """One Chromium for all tests."""
    assert not boot.layout, "Chromium is too slow for a guest"
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def show(node):
    """What `pinfold report OPTIONS` prints for these reports."""
    def show(options, *reports, **more):
        (node.scratch / "in.jsonl").write_bytes(jsonl(*reports))
        return node.pinfold(f"report in.jsonl {options}", **more).out
    return show


@pytest.fixture
def grid(cell, node):
    grid = Grid(cell, node)
    yield grid
    grid.close()
